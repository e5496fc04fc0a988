//! Writes a document into a results folder.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{ffi::OsStr, fs};

use crate::document::Document;
use crate::text;

/// A report's file could not be written. What was there before is still whole.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}", text::visible(&path.to_string_lossy()))]
pub struct Error {
    path: PathBuf,
    source: io::Error,
}

/// Writes `report.html`, `summary.md` and `charts/*.svg`, and removes the charts of earlier reports.
pub(crate) fn write(document: &Document, folder: &Path) -> Result<(), Error> {
    let charts = folder.join("charts");
    fs::create_dir_all(&charts).map_err(at(&charts))?;
    let mut written = HashSet::new();
    for (name, chart) in document.charts() {
        let path = charts.join(name);
        write_whole(&path, chart.svg())?;
        written.insert(path);
    }
    write_whole(&folder.join("summary.md"), &document.markdown())?;
    write_whole(&folder.join("report.html"), &document.html())?;
    for entry in fs::read_dir(&charts).map_err(at(&charts))? {
        let path = entry.map_err(at(&charts))?.path();
        if !written.contains(&path) && is_our_chart(&path) {
            fs::remove_file(&path).map_err(at(&path))?;
        }
    }
    Ok(())
}

fn write_whole(path: &Path, content: &str) -> Result<(), Error> {
    let mut draft = path.as_os_str().to_owned();
    draft.push(format!(".{}.part", std::process::id()));
    let written = fs::File::create_new(&draft)
        .and_then(|mut file| file.write_all(content.as_bytes()))
        .and_then(|()| fs::rename(&draft, path));
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written.map_err(at(path))
}

/// A drawing that the user put beside ours is not ours to remove.
fn is_our_chart(path: &Path) -> bool {
    path.extension() == Some(OsStr::new("svg"))
        && fs::read_to_string(path).is_ok_and(|svg| svg.starts_with(crate::chart::OPENING))
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error {
        path: path.to_owned(),
        source,
    }
}
