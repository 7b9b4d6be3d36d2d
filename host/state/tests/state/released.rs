//! `tests/released` holds the folder that 36d6179 left after it had seen 1.1.0 appear, and written it.

use std::fs;
use std::path::Path;

use tagwright_facts::{Facts, Image, Need, Provider};
use tagwright_registry::Source;
use tagwright_state::State;

use crate::{ask, day, last_written};

const DIGEST: &str = "sha256:5aada5a68a16129fce26ff0afde51265cc08c1e238b1135ee9b46ac2773ac498";

/// The registry of that run. It tells digests alone, so that details can only come from the cache.
struct Digests;

impl Provider for Digests {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            let Need::Digest(image, tag) = need else { panic!("{need:?} is in the cache") };
            facts.set_digest(image, tag, Ok(Some(DIGEST.into())));
        }
    }
}

impl Source for Digests {
    fn origin(&self, _: &Image) -> Option<String> {
        Some("127.0.0.1:34373/shop/api".into())
    }
}

#[test]
fn the_first_releases_files_open_whole() {
    let folder = tempfile::tempdir().unwrap();
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released")).unwrap().flatten()
    {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    let (state, image) = (State::open(&folder).unwrap(), Image::new("registry.example/shop/api"));
    let key = r#"["pod.yaml Pod  shop","api","registry.example/shop/api","/spec/containers/0/image"]"#;
    assert_eq!(last_written(&state, key), Ok(Some("1.1.0".into())));

    let facts = ask(&state.around(Digests).at(day(9)), Need::Build(image.clone(), "1.1.0".into()));
    let build = facts.build(&image, "1.1.0").unwrap().clone().unwrap().unwrap();
    assert_eq!((build.created, build.first_seen), ("2023-11-14T22:14:20Z".parse().ok(), Some(day(1))));
    assert_eq!(state.take_warnings(), []);
}
