//! The writer for Dockerfiles, files of variables, HCL and Jsonnet, in which comments say what a value is.

mod file;
mod lines;
mod listing;
mod marks;
mod pins;
#[cfg(test)]
mod tests;
mod value;

use tagwright_guest::writer::{Change, Dependency, Edit, Place, Target, Writer, documents};
use tagwright_guest::{Code, Location, Problem, Stop};

use crate::file::File;
use crate::lines::Syntax;

struct Text;

tagwright_guest::writer!(
    Text,
    name = "text",
    summary = "Sets the values that comments mark in Dockerfiles, .env files, scripts, HCL and Jsonnet",
    kind = "text",
);

impl Writer for Text {
    fn locate(target: &Target) -> Result<Vec<Place>, Stop> {
        with_file(target, |file| marks::locate(file, target))
    }

    fn write(target: &Target, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
        match target.rule.is_on("is-listed") {
            true => Ok(listing::write(&target.rule, changes)?),
            false => with_file(target, |file| marks::write(file, target, changes)),
        }
    }

    fn dependencies(target: &Target) -> Result<Vec<Dependency>, Stop> {
        with_file(target, |file| Ok(listing::dependencies(file, &target.input)))
    }
}

fn with_file<T>(target: &Target, work: impl FnOnce(&File) -> Result<T, Stop>) -> Result<T, Stop> {
    let syntax = target.rule.get("holds").and_then(Syntax::named);
    let syntax = syntax.ok_or_else(|| Stop::declined("it is no text file of a known format"))?;
    let text = documents::read_text(&target.input)?.unwrap_or_default();
    let mut file = File::read(&text, syntax);
    file.pinned_elsewhere = pins::in_readers()?;
    work(&file)
}

/// A tag alone is often joined to a suffix where it is used, which would then follow the digest.
fn no_room_for_digest(at: &Location) -> Problem {
    Problem::new(Code::Unwritable, "the new version has a digest, and this value holds only a tag")
        .help("make it the whole reference; if it does take `TAG@DIGEST`, write it so once")
        .at(at)
}
