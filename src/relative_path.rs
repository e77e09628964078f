//! The relative paths that the files of a case and of a run may have.

/// These three leave room for the scratch folder's own path, and for folders that the program makes.
const MAX_PATH_BYTES: usize = 512;
const MAX_PATH_DEPTH: usize = 32;
const MAX_NAME_BYTES: usize = 255;

/// The folders that lead to `path`, outermost first.
pub fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// Why a file cannot be put at this path inside a scratch folder, if it cannot.
pub fn fault_in_relative_path(path: &str) -> Option<&'static str> {
    let names = || path.split('/');
    if path.starts_with('/') || names().any(|name| name == "..") {
        Some("its path could lead out of the working folder")
    } else if names().any(|name| name.is_empty() || name == ".") {
        Some("a part of its path is empty or `.`")
    } else if path.contains('\0') {
        Some("its path holds a NUL")
    } else if path.len() > MAX_PATH_BYTES || names().any(|name| name.len() > MAX_NAME_BYTES) {
        Some("its path is too long")
    } else if names().count() > MAX_PATH_DEPTH {
        Some("it lies too many folders deep")
    } else {
        None
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
