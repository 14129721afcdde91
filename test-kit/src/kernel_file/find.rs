//! Finds the kernel files in a folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// The name and path of each `.cl` file at any depth, sorted. `ROOT/unions/nested.cl` is named `unions/nested`.
pub fn files_under(root: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let (mut folders, mut files) = (vec![root.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                folders.push(path);
            } else if path.is_file() && path.extension().is_some_and(|extension| extension == "cl") {
                let name = path.strip_prefix(root).expect("a path under the root").with_extension("");
                files.push((name.display().to_string().replace(std::path::MAIN_SEPARATOR, "/"), path));
            }
        }
    }
    files.sort();
    Ok(files)
}
