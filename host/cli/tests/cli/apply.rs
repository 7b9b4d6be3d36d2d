//! How `apply` writes.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use crate::support::{Run, Scratch, deployment};

#[cfg(unix)]
#[test]
fn permissions_and_symlinks_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let scratch = Scratch::with_tags();
    scratch.write("real/api.yaml", deployment("api", "1.0.0"));
    fs::set_permissions(scratch.path("real/api.yaml"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real/api.yaml", scratch.path("link.yaml")).unwrap();
    scratch.run("apply link.yaml --tags tags.yaml").exits(0);

    assert!(scratch.path("link.yaml").is_symlink());
    assert_eq!(scratch.read("link.yaml"), deployment("api", "1.2.0"));
    assert_eq!(fs::metadata(scratch.path("link.yaml")).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(Vec::from_iter(scratch.snapshot().into_keys()), ["real/api.yaml", "tags.yaml"]);
}

#[cfg(unix)]
#[test]
fn extended_attributes_stay() {
    // The usual temporary folder may be in memory, where older kernels keep no attributes.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let path = folder.path().join("api.yaml");
    fs::write(&path, deployment("api", "1.0.0")).unwrap();
    xattr::set(&path, "user.team", b"shop").unwrap();
    let scratch = Scratch::with_tags();
    Run::of(scratch.command("apply --tags tags.yaml").arg(&path)).exits(0);
    assert_eq!(fs::read_to_string(&path).unwrap(), deployment("api", "1.2.0"));
    assert_eq!(xattr::get(&path, "user.team").unwrap().unwrap(), b"shop");
}

/// A limit on file size strikes in the middle of a write: as a kill, or with its signal ignored, as a full disk.
#[cfg(unix)]
#[test]
fn a_full_disk_or_a_kill_leaves_every_file_whole() {
    for (signal, status, drafts) in [("''", 2, 0), ("-", -1, 2)] {
        let scratch = Scratch::with_tags();
        let large = |tag| format!("{}#{}\n", deployment("b", tag), "x".repeat(3 << 20));
        let before =
            scratch.write("a.yaml", deployment("a", "1.0.0")).write("b.yaml", large("1.0.0")).snapshot();
        // This fills the cache of policies, which the limit would hit first.
        scratch.run("plan a.yaml --tags tags.yaml").exits(0);

        let mut apply = scratch.command("apply . --tags tags.yaml");
        let script = format!("trap {signal} XFSZ; ulimit -c 0; ulimit -f 2048; exec \"$@\"");
        let mut limited = std::process::Command::new("sh");
        limited.args(["-c", &script, "sh"]).arg(apply.get_program()).args(apply.get_args());
        limited.envs(apply.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let run = Run::of(limited.current_dir(scratch.path(""))).exits(status);
        assert!(status != 2 || run.stderr.contains("nothing was written: cannot write b.yaml"), "{run:?}");
        let mut after = scratch.snapshot();
        assert_eq!(after.extract_if(.., |name, _| name.starts_with(".tagwright-")).count(), drafts);
        assert!(after == before);

        Run::of(&mut apply).exits(0);
        assert!(
            scratch.read("a.yaml") == deployment("a", "1.2.0") && scratch.read("b.yaml") == large("1.2.0")
        );
    }
}

#[test]
fn one_file_that_changed_meanwhile_stops_all() {
    let scratch = Scratch::with_tags();
    scratch.write("a.yaml", deployment("a", "1.0.0")).write("b.yaml", deployment("b", "1.0.0"));
    let mut command = scratch.command("apply a.yaml b.yaml - --tags tags.yaml");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // This is more than a pipe holds, so once it is taken the files before `-` have been read.
    let mut input = child.stdin.take().unwrap();
    input.write_all(format!("#{}\n", "x".repeat(2 << 20)).as_bytes()).unwrap();
    let before = scratch.write("b.yaml", deployment("b", "1.1.0")).snapshot();
    drop(input);

    let run = Run::from(child.wait_with_output().unwrap()).exits(2);
    assert_eq!(
        run.stderr,
        "error: nothing was written: b.yaml changed since it was read; run the command again\n"
    );
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn standard_input_goes_to_standard_output_changed_or_not() {
    let scratch = Scratch::with_tags();
    for tag in ["1.0.0", "1.2.0", "1.0.0"] {
        let input = deployment("api", tag).replace('\n', "\r\n");
        let run =
            Run::with_input(&mut scratch.command("apply - --tags tags.yaml --state state"), &input).exits(0);
        assert_eq!(run.stdout, input.replace(tag, "1.2.0"));
        assert!(run.stderr.starts_with("RESOURCE"), "{run:?}");
    }
}

#[test]
fn with_state_a_rollback_is_respected() {
    let scratch = Scratch::with_tags();
    let code_after_rollback = |verb: &str, flags: &str| {
        scratch.write("api.yaml", deployment("api", "1.0.0"));
        let run = scratch.run(&format!("{verb} api.yaml --tags tags.yaml -o json {flags}")).exits(0);
        run.json().unwrap()["updates"][0]["code"].as_str().map(str::to_owned)
    };
    for (verb, flags) in [("apply", ""), ("apply", ""), ("plan", "--state state"), ("apply", "--state state")]
    {
        assert_eq!(code_after_rollback(verb, flags), None, "{verb} {flags}");
    }
    assert_eq!(code_after_rollback("apply", "--state state").as_deref(), Some("rolled-back"));
    assert_eq!(scratch.read("api.yaml"), deployment("api", "1.0.0"));
    assert!(!scratch.path(".state").exists(), "a run with --tags used the user's state");
}

#[test]
fn git_applies_the_diff_to_the_same_effect() {
    let scratch = Scratch::with_tags();
    let spellings = |tag| {
        let plain = |name| deployment(name, tag);
        [
            ("sub/a b.yaml", plain("a")),
            ("sub/crlf.yaml", plain("b").replace('\n', "\r\n")),
            ("sub/unended.yaml", plain("c").trim_end().to_owned()),
            ("sub/déjà.yaml", format!("\u{feff}{}---\n{}", plain("d"), plain("e"))),
        ]
    };
    spellings("1.0.0").iter().for_each(|(name, text)| _ = scratch.write(name, text));
    let mut plan = scratch.command("plan . --tags ../tags.yaml -o diff");
    scratch.write("changes.diff", Run::of(plan.current_dir(scratch.path("sub"))).exits(0).stdout);
    scratch.git("init");
    scratch.git("-C sub apply ../changes.diff");
    for (name, text) in spellings("1.2.0") {
        assert_eq!(scratch.read(name), text, "{name}");
    }
}

#[test]
fn a_killed_runs_temporary_files_are_removed() {
    let scratch = Scratch::with_tags();
    scratch.write("apps/web.yaml", deployment("web", "1.2.0")).write("apps/.tagwright-a1b2c3.tmp", "half");
    scratch.run("apply apps --tags tags.yaml").exits(0);
    assert!(!scratch.path("apps/.tagwright-a1b2c3.tmp").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_waits_for_another_and_then_sees_its_write() {
    let scratch = Scratch::with_tags();
    scratch.write("apps/web.yaml", deployment("web", "1.0.0"));
    let other = std::fs::File::open(scratch.path("apps")).unwrap();
    other.lock().unwrap();
    let mut child =
        scratch.command("apply apps --tags tags.yaml").stderr(std::process::Stdio::null()).spawn().unwrap();
    let id = format!(" {} ", child.id());
    while !std::fs::read_to_string("/proc/locks")
        .unwrap()
        .lines()
        .any(|it| it.contains("->") && it.contains(&id))
    {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    scratch.write("apps/web.yaml", deployment("web", "1.1.0"));
    other.unlock().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert_eq!(scratch.read("apps/web.yaml"), deployment("web", "1.1.0"));
}
