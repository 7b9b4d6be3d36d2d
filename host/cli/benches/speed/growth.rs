//! How the cost of `plan` grows with one large document, with unrelated files, and with an empty cache.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use tagwright_tests::stdout;
use tempfile::TempDir;

use crate::layouts::{self, Layout, REPOSITORY};
use crate::measure::{median, ratio, tagwright, time, usage};

/// A `plan` that updates every image of a layout. It finds no Helm, so all the time is our own.
fn plan(layout: Layout, size: usize) -> Result<(Command, TempDir)> {
    let folder = tempfile::tempdir()?;
    let images = layout(folder.path(), size)?;
    let tags: BTreeMap<_, _> = (0..images).map(|n| (layouts::image(n), ["1.0.0", "1.1.0"])).collect();
    layouts::write(folder.path(), "tags.json", serde_json::to_string(&tags)?)?;
    let mut command =
        tagwright(folder.path(), &format!("plan apps --tags tags.json --repo {REPOSITORY}=env -o json"));
    let updated = stdout(command.env("PATH", ""))?.matches(r#""updated""#).count();
    ensure!(updated == images, "{updated} of {images} were updated");
    Ok((command, folder))
}

pub(crate) fn with_one_document() -> Result<()> {
    let rows: [(&str, Layout, [usize; 2]); 4] = [
        ("Applications in one values file", layouts::one_values_file, [50, 500]),
        ("images in one Application", layouts::one_application, [20, 200]),
        ("rows of elementsYaml", layouts::rows_of_elements_yaml, [30, 300]),
        ("lines of values under 500 Applications", layouts::large_chart, [100, 5_000]),
    ];
    for (what, layout, [few, many]) in rows {
        let cost = |size| plan(layout, size).and_then(|(mut command, _folder)| time(&mut command));
        let (small, large) = (cost(few)?, cost(many)?);
        println!("  {many} {what}: {large:.2?}; {few} take {small:.2?} (1/{:.1})", ratio(large, small));
    }
    Ok(())
}

pub(crate) fn with_unrelated_files() -> Result<()> {
    let memory =
        |megabytes| plan(layouts::unrelated_files, megabytes).and_then(|(command, _folder)| usage(&command));
    println!(
        "  beside 80 MB of CRDs and JSON: {} MiB; alone {} MiB",
        memory(80)?.mebibytes,
        memory(0)?.mebibytes
    );
    Ok(())
}

pub(crate) fn with_an_empty_cache() -> Result<()> {
    let (mut command, folder) = plan(layouts::one_application, 1)?;
    let mut cpu = |is_cold: bool| {
        let mut times = Vec::<Duration>::new();
        median(|| {
            let cache = if is_cold { format!("cache-{}", times.len()) } else { "cache-0".to_owned() };
            times.push(usage(command.env("TAGWRIGHT_CACHE", folder.path().join(cache)))?.cpu);
            Ok(())
        })?;
        times.sort();
        anyhow::Ok(times[times.len() / 2])
    };
    let (cold, warm) = (cpu(true)?, cpu(false)?);
    println!(
        "  with an empty cache: {cold:.2?} of CPU; with a warm one {warm:.2?} (1/{:.1})",
        ratio(cold, warm)
    );
    Ok(())
}
