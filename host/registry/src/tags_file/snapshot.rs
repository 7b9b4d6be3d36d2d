//! Recording what a provider answers.

use tagwright_facts::{Answer, Facts, Failure, Image, Need, Provider};
use tagwright_syntax::Code;

use super::{Repository, TagsFile};

impl TagsFile {
    /// Records the tags of these repositories, and with `details` the image behind each tag. One
    /// failure fails it all, because a partial record would replay as another decision.
    pub fn snapshot(provider: &(impl Provider + ?Sized), images: &[Image], details: bool) -> Answer<Self> {
        let mut facts = Facts::default();
        provider.fetch(&images.iter().cloned().map(Need::Tags).collect::<Vec<_>>(), &mut facts);
        let mut listings = Vec::new();
        for image in images {
            listings.push((image, answered(facts.tags(image), image)?));
        }
        let wanted = |tag: &&String| details && !is_attachment(tag);
        let for_each_tag = |need: fn(Image, String) -> Need| -> Vec<Need> {
            let tags = listings
                .iter()
                .flat_map(|(image, tags)| tags.iter().filter(wanted).map(move |it| (image, it)));
            tags.map(|(&image, tag)| need(image.clone(), tag.clone())).collect()
        };
        // Digests first: a build alone may be answered from an earlier run.
        provider.fetch(&for_each_tag(Need::Digest), &mut facts);
        provider.fetch(&for_each_tag(Need::Build), &mut facts);

        let mut file = Self::default();
        for (image, tags) in &listings {
            let mut repository = Repository { tags: tags.clone(), ..Repository::default() };
            for tag in tags.iter().filter(wanted) {
                repository.details.insert(tag.clone(), answered(facts.build(image, tag), image)?);
            }
            file.repositories.insert(image.name.clone(), repository);
        }
        Ok(file)
    }
}

fn answered<T: Clone>(answer: Option<&Answer<T>>, image: &Image) -> Answer<T> {
    let unanswered =
        || Err(Failure::new(Code::MissingDetails, format!("nothing answered for {}", image.name)));
    answer.cloned().unwrap_or_else(unanswered)
}

/// A signature or attestation, which is never a candidate.
fn is_attachment(tag: &str) -> bool {
    let name = tag.split_once('.').map_or(tag, |(name, _)| name);
    tagwright_syntax::is_digest(&name.replacen('-', ":", 1))
}
