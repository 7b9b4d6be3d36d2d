//! `explain`, and the diagnostics that point to it.

use crate::support::{Scratch, deployment};

#[test]
fn each_kind_of_name_has_its_entry() {
    for (name, said) in [
        ("shadowed", "shadowed (code)\n\nStatus: refused."),
        ("min-age", "In a rule, the field is `minAge`."),
        ("minAge", "min-age (setting)"),
        ("calver", "`option.layout`"),
        ("policy test", "    expect.status "),
        ("--interval", "Default: `2m`."),
        ("--tags", "        labels: {team: shop}"),
        ("", "would-downgrade,"),
    ] {
        let run = Scratch::new().run(&format!("explain {name}")).exits(0);
        assert!(run.stdout.contains(said) && !run.stdout.contains("```"), "{name}: {run:?}");
    }
}

#[test]
fn a_name_with_two_meanings_gets_both() {
    let printed = Scratch::new().run("explain paused").exits(0).stdout;
    assert!(printed.contains("paused (code)") && printed.contains("paused (setting)"), "{printed}");
}

#[test]
fn an_unknown_name_gets_one_suggestion() {
    for (name, help) in
        [("shadowd", "did you mean `shadowed`?"), ("on-the-moon", "`tagwright explain` lists")]
    {
        let run = Scratch::new().run(&format!("explain {name}")).exits(2);
        assert!(run.stderr.contains(help) && run.stderr.lines().count() == 1, "{run:?}");
    }
}

#[test]
fn a_diagnostic_points_to_its_entry_and_lists_no_other_settings() {
    let scratch = Scratch::with_tags();
    let annotations = "  annotations:\n    tagwright.dev/favourite-colour: blue\n";
    scratch.write("api.yaml", deployment("api", "1.0.0").replace("  annotations:\n", annotations));
    for (arguments, said) in [
        ("plan", "  more: tagwright explain unknown-setting\n"),
        ("plan -o markdown", "`tagwright explain unknown-setting`"),
        ("check -o sarif", "Fix: correct the key."),
    ] {
        let printed = scratch.run(&format!("{arguments} api.yaml --tags tags.yaml")).exits(0).stdout;
        assert!(printed.contains(said) && !printed.contains("allow-tags"), "{arguments}: {printed}");
    }
}
