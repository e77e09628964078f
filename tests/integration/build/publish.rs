//! An output folder holds a whole dataset or a whole report, and loses nothing of the user's.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::common::{Project, Run, record};

fn built(ids: &[&str]) -> Project {
    let project = Project::with(&ids.iter().map(|id| record(id)).collect::<Vec<_>>());
    project.run(&["build"]).exits(0);
    project
}

#[test]
fn dot_entries_stay_and_nothing_is_left_beside_the_dataset() {
    let project = built(&["A"]);
    let own = [".git/HEAD", ".gitattributes", "parquet/cases/.DS_Store"];
    own.iter().for_each(|path| project.write(&format!("out/dataset/{path}"), path));
    project.set_records(&[record("B")]);
    project.run(&["build"]).exits(0);
    assert_eq!(own.map(|path| project.read(&format!("out/dataset/{path}"))), own);
    assert_eq!(fs::read_dir(project.path("out")).unwrap().count(), 1);
}

#[test]
fn any_other_stranger_is_a_refusal() {
    for stranger in ["notes.txt", "parquet/cases/mine-00000-of-00001.parquet", "own/.hidden", "README.md"] {
        let project = built(&["A"]);
        project.write(&format!("out/dataset/{stranger}"), "mine");
        let before = project.files("out");
        project.run(&["build"]).exits(2).says(stranger.split("/.").next().unwrap());
        assert_eq!(project.files("out"), before);
    }
    let project = Project::with(&[record("A")]);
    project.write("site/manifest.json", "{}");
    project.run(&["build", "--out", "site"]).exits(2).says("did not write: manifest.json");
    project.run(&["build", "--out", "records"]).exits(2).says("did not write: all.jsonl");
    project.run(&["build", "--out", "records/all.jsonl"]).exits(2).says("is a file");
}

#[test]
fn dot_entries_stranded_by_a_kill_are_restored_even_if_the_next_build_fails() {
    let project = built(&["A"]);
    project.write("out/.dataset.caseforge/swap/.git/HEAD", "main");
    project.write("out/.dataset.caseforge/swap/manifest.json", "old");
    project.write("out/.dataset.caseforge/writing/manifest.json", "partial");
    project.run(&["build", "no such path"]).exits(2);
    assert_eq!(project.read("out/dataset/.git/HEAD"), "main");
    assert!(!project.path("out/.dataset.caseforge").exists());
}

#[test]
fn a_dataset_moved_aside_by_a_kill_is_put_back() {
    let project = built(&["A"]);
    let before = project.files("out");
    fs::create_dir(project.path("out/.dataset.caseforge")).unwrap();
    fs::rename(project.path("out/dataset"), project.path("out/.dataset.caseforge/aside")).unwrap();
    project.run(&["build", "no such path"]).exits(2);
    assert_eq!(project.files("out"), before);
}

/// Two archives, with the files that each builds to.
fn two_archives() -> (Project, [std::collections::BTreeMap<String, Vec<u8>>; 2]) {
    let project = Project::new();
    let datasets = ["0", "1"].map(|name| {
        project.write(&format!("{name}/a.json"), record(name).to_string());
        project.run(&["build", name, "--resplit"]).exits(0);
        project.files("out/dataset")
    });
    (project, datasets)
}

#[test]
fn a_kill_at_any_moment_leaves_a_whole_dataset() {
    let (project, datasets) = two_archives();
    project.write("out/dataset/.git/HEAD", "main");
    let start = Instant::now();
    project.run(&["build", "1", "--resplit"]).exits(0);
    let whole_build = start.elapsed();
    for step in 0..24 {
        let mut build = project.command(&["build", &(step % 2).to_string(), "--resplit"]);
        let mut child = build.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole_build * (step + 12) / 32);
        child.kill().unwrap();
        child.wait().unwrap();
        let mut files = project.files("out/dataset");
        files.remove(".git/HEAD");
        assert!(datasets.contains(&files));
    }
    project.run(&["build", "0", "--resplit"]).exits(0);
    assert_eq!(project.read("out/dataset/.git/HEAD"), "main");
}

#[test]
fn a_failed_write_leaves_the_old_dataset() {
    let (project, datasets) = two_archives();
    // A limit of 4 KB a file fails the larger writes, as a full disk would.
    let build = project.command(&["build", "0", "--resplit", "--no-cache"]);
    let mut limited = Command::new("bash");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -S -f 4; exec \"$@\"", "-"])
        .arg(build.get_program())
        .args(build.get_args());
    Run::of(limited.current_dir(project.path("")).output().unwrap()).exits(2).says("File too large").says("writing");
    assert_eq!(project.files("out/dataset"), datasets[1]);
    assert!(!project.path("out/.dataset.caseforge").exists());
}

#[test]
fn builds_into_one_folder_take_turns() {
    let (project, datasets) = two_archives();
    let start = |name| {
        project.command(&["build", name, "--resplit"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in ["0", "1", "0", "1"].map(start) {
        Run::of(child.wait_with_output().unwrap()).exits(0);
    }
    assert!(datasets.contains(&project.files("out/dataset")));
}

#[test]
fn a_dataset_among_the_records_is_not_read_and_a_link_to_it_stays_a_link() {
    let project = Project::with(&[record("A")]);
    std::os::unix::fs::symlink("records/built", project.path("link")).unwrap();
    for _ in 0..2 {
        assert_eq!(project.run(&["build", "--out", "link", "--json"]).exits(0).json()["records"]["read"], 1);
    }
    assert!(project.path("link").is_symlink() && project.path("records/built/manifest.json").exists());
}

#[test]
fn a_failed_write_leaves_the_old_report() {
    let project = built(&["A"]);
    project.run(&["report", "out/dataset"]).exits(0);
    let before = project.files("out");
    let report = project.command(&["report", "out/dataset"]);
    let mut limited = Command::new("bash");
    limited.args(["-c", "trap '' XFSZ; ulimit -S -f 4; exec \"$@\"", "-"]);
    limited.arg(report.get_program()).args(report.get_args());
    Run::of(limited.current_dir(project.path("")).output().unwrap()).exits(2).says("File too large");
    assert!(project.files("out") == before);
}

#[test]
fn dot_entries_stranded_by_a_killed_report_are_restored_and_its_old_pages_are_not() {
    let project = built(&["A"]);
    project.run(&["report", "out/dataset"]).exits(0);
    project.write("out/.report.caseforge/swap/.git/HEAD", "main");
    project.write("out/.report.caseforge/swap/cases/WITHHELD.html", "old");
    project.run(&["report", "out/dataset"]).exits(0);
    assert_eq!(project.read("out/report/.git/HEAD"), "main");
    assert!(
        !project.path("out/report/cases/WITHHELD.html").exists() && !project.path("out/.report.caseforge").exists()
    );
}

#[test]
fn the_working_folder_can_take_a_report_but_not_a_dataset() {
    let project = built(&["A", "B"]);
    project.write("site/.git/HEAD", "main");
    let folder = || fs::metadata(project.path("site")).unwrap().ino();
    let original = folder();
    let run_in_site =
        |args: &[&str]| Run::of(project.command(args).current_dir(project.path("site")).output().unwrap());
    run_in_site(&["build", "../records", "--out", "."]).exits(2).says("holds the working folder");
    run_in_site(&["report", "../out/dataset", "--out", "."]).exits(0);
    project.set_records(&[record("A")]);
    project.run(&["build"]).exits(0);
    run_in_site(&["report", "../out/dataset", "--out", "."]).exits(0);

    project.run(&["report", "out/dataset"]).exits(0);
    project.write("out/report/.git/HEAD", "main");
    assert!(project.files("site") == project.files("out/report"));
    assert_eq!(folder(), original);
}

#[test]
fn a_report_refuses_a_link_that_leads_nowhere() {
    let project = built(&["A"]);
    std::os::unix::fs::symlink("missing", project.path("link")).unwrap();
    project.run(&["report", "out/dataset", "--out", "link"]).exits(2).says("is a link that leads nowhere");
}

#[test]
fn a_path_that_only_passes_through_the_dataset_is_not_inside_it() {
    let project = built(&["A"]);
    project.run(&["build", "--lock", "out/dataset/../splits.lock"]).exits(0);
    project.run(&["report", "out/dataset", "--out", "out/dataset/../site"]).exits(0);
    assert!(project.path("out/splits.lock").exists() && project.path("out/site/index.html").exists());
}
