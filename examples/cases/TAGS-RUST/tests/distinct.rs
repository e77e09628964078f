use solution::distinct;

#[test]
fn neighbours() {
    assert_eq!(distinct(&["new", "new", "sale"]), ["new", "sale"]);
}

#[test]
fn repeats_that_stand_apart() {
    assert_eq!(distinct(&["new", "sale", "new"]), ["new", "sale"]);
}

#[test]
fn order() {
    assert_eq!(distinct(&["sale", "new"]), ["sale", "new"]);
}
