//! Digests that follow an expression, as in `node:${VERSION}@sha256:…`. Such a digest decides what is pulled,
//! whatever the expression gives.

use tagwright_guest::syntax::glob;
use tagwright_guest::writer::documents;
use tagwright_guest::{Code, Path, Problem};

/// Whether a line of code has one. `has_digests`: its file assigns a digest to some variable.
pub(crate) fn is_pinned(code: &str, has_digests: bool) -> bool {
    let follows_expression = |(at, _): (usize, &str)| {
        let (before, after) = code.split_at(at);
        let reference = before.rsplit([' ', '\t', '"', '\'', '=']).next().unwrap_or_default();
        let is_computed = reference.is_empty() || reference.contains(['$', '%', '}']);
        let after = after.to_lowercase();
        is_computed && (has_digests || after.contains("sha") || after.contains("digest"))
    };
    // One reference has one `@`, and a line of many would take long.
    code.match_indices('@').take(16).any(follows_expression)
}

/// The lines with one in the files beside a file of variables that read it, each after its file's name.
pub(crate) fn in_readers() -> Result<Vec<(String, String)>, Problem> {
    let Some(own) = documents::own_file() else { return Ok(Vec::new()) };
    let (folder, name) = own.name.split_at(own.name.rfind('/').map_or(0, |slash| slash + 1));
    let readers = match name {
        _ if name.ends_with(".tfvars") => "*.tf",
        _ if name.contains(".env") => "*compose*.y*ml",
        _ => return Ok(Vec::new()),
    };
    let path = |name: String| Path { name, ..own.clone() };
    let names = match documents::glob(&[path(glob::escape(folder) + readers)]).pop().transpose() {
        // A tenant may be given the file without its folder.
        Err(problem) if problem.code == Code::PolicyDenied => None,
        names => names?,
    };
    let (readers, mut found) = (Vec::from_iter(names.into_iter().flatten().map(path)), Vec::new());
    for (reader, text) in readers.iter().zip(documents::text(&readers)) {
        let text = text?.unwrap_or_default();
        let pinned = text.lines().filter(|line| is_pinned(line, false));
        found.extend(pinned.map(|line| (reader.name.clone(), line.to_owned())));
    }
    Ok(found)
}
