//! Whole folders, which a checkout and a fetched repository must give alike.

use std::fs;
use std::os::unix::fs::symlink;

use tagwright_facts::{Facts, Need, Provider, RepoPath};
use tagwright_git::{Checkouts, Remotes};
use tagwright_tests::git::Repository;

use super::write;

fn with_links(links: &[(&str, &str)]) -> Repository {
    let repository = Repository::with_charts(&["a"]);
    let clone = repository.root().join("clone");
    write(&clone, "chart/logo.png", b"\xFF\0");
    write(&clone, "shared/a.tpl", "a");
    for (name, target) in links {
        fs::create_dir_all(clone.join(name).parent().unwrap()).unwrap();
        symlink(target, clone.join(name)).unwrap();
    }
    repository.publish("main");
    repository
}

/// Each file as `PATH>RESOLVED:SIZE`, or the failure's code.
fn contents(repository: &Repository, name: &str) -> String {
    let mut checkouts = Checkouts::default();
    checkouts.add(&repository.url(), &repository.root().join("clone")).unwrap();
    let remotes = Remotes::new(repository.root().join("cache"));
    let path = RepoPath::new(repository.url(), "main", name);
    let [fetched, local] = [&remotes.snapshot() as &dyn Provider, &checkouts].map(|provider| {
        let mut facts = Facts::default();
        provider.fetch(&[Need::Contents(path.clone())], &mut facts);
        let files = facts.contents(&path).unwrap().clone().map_err(|failure| failure.code)?;
        let mut listed = Vec::new();
        for file in files.iter() {
            let single = RepoPath::new(repository.url(), "main", &file.resolved);
            provider.fetch(&[Need::File(single.clone())], &mut facts);
            assert!(facts.file(&single).unwrap().iter().all(|text| text.name == file.name), "{file:?}");
            listed.push(format!("{}>{}:{}", file.path, file.resolved, file.content.bytes().len()));
        }
        Ok(listed.join(" "))
    });
    assert_eq!(fetched, local, "{name}");
    local.unwrap_or_else(|code: String| code)
}

#[test]
fn links_are_followed_to_files_and_folders_but_not_in_circles() {
    let links = [
        ("chart/templates", "../shared"),
        ("chart/b.tpl", "templates/a.tpl"),
        ("chart/self", "."),
        ("chart/gone", "nothing"),
    ];
    let repository = with_links(&links);
    let want = "b.tpl>shared/a.tpl:1 logo.png>chart/logo.png:2 templates/a.tpl>shared/a.tpl:1";
    assert_eq!(contents(&repository, "chart"), want);
    assert_eq!(contents(&repository, "chart/b.tpl"), ">shared/a.tpl:1");
    assert_eq!(contents(&repository, "absent"), "");
    let whole = contents(&repository, "");
    assert!(whole.contains("shared/a.tpl>") && !whole.contains(".git/"), "{whole}");
}

#[test]
fn a_link_that_leaves_the_repository_refuses_its_folder() {
    let repository = with_links(&[
        ("up/link", "../.."),
        ("abs/link", "/"),
        ("git/link", "../.git"),
        ("loop/link", "link"),
    ]);
    for folder in ["up", "abs", "git", "loop"] {
        assert_eq!(contents(&repository, folder), "outside-repository", "{folder}");
    }
}

#[test]
fn links_cannot_multiply_a_folder_without_end() {
    let link = |n: usize| (format!("{}/{}", n / 30, n % 30), format!("../{}", n / 30 + 1));
    let links: Vec<_> = (0..90).map(link).collect();
    let repository = with_links(&links.iter().map(|(name, target)| (&**name, &**target)).collect::<Vec<_>>());
    assert_eq!(contents(&repository, "0"), "render-unavailable");
}
