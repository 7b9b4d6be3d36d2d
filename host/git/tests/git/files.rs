use tempfile::tempdir;

use super::*;

#[test]
fn a_missing_repository_names_the_flag_and_no_password() {
    let (path, mut facts) = (RepoPath::new("https://ci:secret@git.example/a.git", "", "x"), Facts::default());
    Checkouts::default().fetch(&[Need::Names(path.clone())], &mut facts);
    let failure = facts.names(&path).unwrap().clone().unwrap_err();
    assert_eq!(failure.code, "missing-repository");
    assert_eq!(failure.help, "clone it, and add `--repo https://git.example/a.git=DIR`");
    assert!(!failure.message.contains("secret"));
}

#[test]
fn files_are_text_absent_or_refused() {
    let root = tempdir().unwrap();
    write(root.path(), "chart/values.yaml", "a: 1");
    write(root.path(), "wide.yaml", b"\xFF\xFEa\0");
    fs::File::create(root.path().join("huge.yaml")).unwrap().set_len(33 << 20).unwrap();
    let checkouts = named(&[root.path()]);
    for (name, want) in [
        ("chart/values.yaml", "a: 1"),
        ("chart", "absent"),
        ("new/folder/values.yaml", "absent"),
        ("chart/values.yaml/kustomization.yaml", "absent"),
        ("wide.yaml", "unreadable-values"),
        ("huge.yaml", "unreadable-values"),
        ("../values.yaml", "outside-repository"),
        (".git/config", "outside-repository"),
        ("chart/.GIT/config", "outside-repository"),
    ] {
        assert_eq!(outcome(&checkouts, "main", name), want, "{name}");
    }
}

#[cfg(unix)]
#[test]
fn symlinks_count_for_where_they_lead() {
    let outer = tempdir().unwrap();
    let root = outer.path().join("env");
    write(outer.path(), "other/values.yaml", "outside");
    write(&root, "values.yaml", "inside");
    write(&root, ".git/config", "");
    for (link, target) in
        [("same", "values.yaml"), ("out", "../other"), ("dangling", "../other/new.yaml"), ("meta", ".git")]
    {
        std::os::unix::fs::symlink(target, root.join(link)).unwrap();
    }
    let checkouts = named(&[&root]);
    for name in ["out/values.yaml", "out/new/file.yaml", "dangling", "meta/config"] {
        assert_eq!(outcome(&checkouts, "", name), "outside-repository", "{name}");
    }
    let name = read(&checkouts, "", "same").0.unwrap().name;
    assert_eq!(name, tagwright_git::file_name(&root.join("../env/values.yaml")).unwrap());
}

#[test]
fn a_file_under_the_working_directory_has_a_relative_name() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/../new.yaml");
    assert_eq!(tagwright_git::file_name(&path).unwrap(), "new.yaml");
}

#[test]
fn globs_give_sorted_names_and_mark_folders() {
    let root = tempdir().unwrap();
    for name in ["charts/b/values.yaml", "charts/a/envs/dev.yaml", "charts/x.yaml", ".git/a.yaml"] {
        write(root.path(), name, "");
    }
    for (pattern, want) in [
        ("*", "charts/"),
        ("charts", "charts/"),
        ("charts/x.yaml", "charts/x.yaml"),
        ("charts/*", "charts/a/ charts/b/ charts/x.yaml"),
        ("*/*/values.yaml", "charts/b/values.yaml"),
        ("**/*.yaml", "charts/a/envs/dev.yaml charts/b/values.yaml charts/x.yaml"),
        ("nowhere/*", ""),
    ] {
        let (path, mut facts) = (RepoPath::new(URL, "", pattern), Facts::default());
        named(&[root.path()]).fetch(&[Need::Names(path.clone())], &mut facts);
        assert_eq!(facts.names(&path).unwrap().as_ref().unwrap().join(" "), want, "{pattern}");
    }
}
