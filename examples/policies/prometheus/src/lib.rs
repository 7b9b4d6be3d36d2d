//! Writes the resources of the Prometheus Operator. The operator pulls `spec.image`, but chooses
//! flags and configuration by `spec.version`, so the two must move together.

use tagwright_guest::writer::{Change, Dependency, Edit, Place, Target, Writer, documents};
use tagwright_guest::{Problem, Reference, Stop};

struct Prometheus;

impl Writer for Prometheus {
    fn locate(target: &Target) -> Result<Vec<Place>, Stop> {
        let text = image(target)?;
        let ours = Reference::parse(&text).ok().filter(|image| image.normalized() == target.rule.image());
        Ok(ours.iter().map(|image| place(target, image)).collect())
    }

    fn write(target: &Target, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
        let text = image(target)?;
        let image =
            Reference::parse(&text).map_err(|why| Problem::new("image-not-found", why.to_string()))?;
        let edits = changes.iter().flat_map(|change| {
            let version = change.tag.strip_suffix("-distroless").unwrap_or(&change.tag);
            [
                Edit::set(&change.place.at, image.with(&change.tag, change.digest.as_deref())),
                Edit::set(&target.input.at("/spec/version"), version),
            ]
        });
        Ok(edits.collect())
    }

    fn dependencies(target: &Target) -> Result<Vec<Dependency>, Stop> {
        let text = image(target)?;
        let dependency = |image: Reference| Dependency::image(image.name(), place(target, &image));
        Ok(Reference::parse(&text).into_iter().map(dependency).collect())
    }
}

fn place(target: &Target, image: &Reference) -> Place {
    let (tag, digest) = (image.tag().map(str::to_owned), image.digest().map(str::to_owned));
    Place::new("image", target.input.at("/spec/image"), tag, digest)
}

fn image(target: &Target) -> Result<String, Problem> {
    Ok(documents::read(&target.input.at("/spec/image"))?.and_then(|node| node.text("")).unwrap_or_default())
}

tagwright_guest::writer!(
    Prometheus,
    name = "prometheus",
    summary = "The image and version of the Prometheus Operator's resources",
    kind = "monitoring.coreos.com/Alertmanager",
    kind = "monitoring.coreos.com/Prometheus",
);
