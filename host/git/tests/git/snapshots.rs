//! Fetched repositories.

use std::fs;
use std::os::unix::fs::symlink;

use tagwright_facts::{Facts, Need, Provider, RepoPath};
use tagwright_git::{Checkouts, Remotes};
use tagwright_tests::git::{Repository, values};

fn remotes(repository: &Repository) -> Remotes {
    Remotes::new(repository.root().join("cache"))
}

/// The file's text, `absent`, or the failure's code.
fn read(repository: &Repository, revision: &str, name: &str) -> String {
    let file = remotes(repository).snapshot().file(&RepoPath::new(repository.url(), revision, name));
    file.map_or_else(|failure| failure.code, |file| file.text.as_deref().unwrap_or("absent").to_owned())
}

fn with_links() -> Repository {
    let repository = Repository::with_charts(&["a", "a-b"]);
    let links = [
        ("apps/link", "a"),
        ("up", "../ops"),
        ("abs", "/"),
        ("loop", "loop"),
        ("git", ".git"),
        ("new", "apps/new.yaml"),
    ];
    for (name, target) in links {
        symlink(target, repository.root().join("clone").join(name)).unwrap();
    }
    repository.publish("main");
    repository
}

#[test]
fn symlinks_resolve_inside_the_repository_alone() {
    let repository = with_links();
    assert_eq!(read(&repository, "", "apps/link/values.yaml"), values("1.0.0"));
    for name in ["up/env.git/HEAD", "abs/anything", "loop", "git/config", ".git/config", "../x"] {
        assert_eq!(read(&repository, "", name), "outside-repository", "{name}");
    }
    let file = remotes(&repository).snapshot().file(&RepoPath::new(repository.url(), "HEAD", "new")).unwrap();
    assert!(file.name.ends_with("/ops/env@main:apps/new.yaml"), "{file:?}");
    assert_eq!((file.text, file.resolved.as_deref()), (None, Some("apps/new.yaml")));
}

#[test]
fn names_are_those_of_a_checkout() {
    let repository = with_links();
    let mut checkouts = Checkouts::default();
    checkouts.add(&repository.url(), &repository.root().join("clone")).unwrap();
    let remotes = remotes(&repository);
    let snapshot = remotes.snapshot();
    for pattern in
        ["apps", "apps/*", "apps/**", "**/values.yaml", "apps/link/*", "apps/a/Chart.yaml", "apps/a/*"]
    {
        let path = RepoPath::new(repository.url(), "main", pattern);
        let [fetched, local] = [&snapshot as &dyn Provider, &checkouts].map(|provider| {
            let mut facts = Facts::default();
            provider.fetch(&[Need::Names(path.clone())], &mut facts);
            (facts.names(&path).unwrap().clone().unwrap(), facts.checkouts().next().cloned())
        });
        assert!(!local.0.is_empty());
        assert_eq!(fetched, local, "{pattern}");
    }
}

#[test]
fn revisions_are_branches_tags_or_commits_and_never_options() {
    let repository = Repository::with_charts(&["a"]);
    let first = repository.git(&["rev-parse", "main"]);
    repository.git(&["tag", "--message=Release", "v1"]);
    repository.write("apps/a/values.yaml", "new").publish("main");
    let old = values("1.0.0");
    for (revision, want) in [
        ("refs/heads/main", "new"),
        ("v1", &old),
        (&first, &old),
        (first.get(..8).unwrap(), &old),
        ("1.x", &old),
        (">=1.0.0 <2", &old),
        ("2.x", "target-not-read"),
        ("main^", "target-not-read"),
        ("--upload-pack=false", "target-not-read"),
    ] {
        assert_eq!(read(&repository, revision, "apps/a/values.yaml"), want, "{revision}");
    }
}

#[test]
fn a_snapshot_stands_still_and_the_next_one_does_not() {
    let repository = Repository::with_charts(&["a"]);
    let (remotes, path) = (remotes(&repository), RepoPath::new(repository.url(), "", "later"));
    let snapshot = remotes.snapshot();
    assert_eq!(snapshot.file(&path).unwrap().text, None);
    repository.write("later", "text").publish("main");
    assert_eq!(snapshot.file(&path).unwrap().text, None);
    assert_eq!(read(&repository, "", "later"), "text");
}

#[test]
fn a_damaged_cache_heals() {
    let repository = Repository::with_charts(&["a"]);
    read(&repository, "", "x");
    let copy =
        fs::read_dir(repository.root().join("cache")).unwrap().next().unwrap().unwrap().path().join("git");
    fs::write(copy.join("shallow.lock"), "").unwrap();
    repository.write("x", "1").publish("main");
    assert_eq!(read(&repository, "", "x"), "1");

    fs::remove_dir_all(copy.join("objects")).and_then(|()| fs::create_dir(copy.join("objects"))).unwrap();
    assert_eq!([read(&repository, "", "x"), read(&repository, "", "x")], ["repository-error", "1"]);
}

#[test]
fn a_tenant_reaches_nothing_local() {
    let repository = Repository::with_charts(&["a"]);
    for url in [repository.url(), repository.bare().display().to_string(), "ext::false".into()] {
        let mut path = RepoPath::new(url, "", "x");
        path.grant = Some("team".into());
        assert_eq!(remotes(&repository).snapshot().file(&path).unwrap_err().code, "invalid-repository");
    }
}
