//! One selection through the engine, with filters, a fresh instance and every limit, against Go.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tagwright::{Engine, Facts, Need, Options, Provider, Query};
use tagwright_tests::stdout;

use crate::measure::{in_turns, median, ratio, tags};

const ALLOW: &str = r"^v?\d+\.\d+\.\d+";
const IGNORE: &str = "*-alpine";
/// A folder of real listings, as `.txt` files with a tag on each line.
const LISTINGS: &str = "TAGWRIGHT_BENCH_TAGS";

/// In memory already, as the baseline's is.
struct Listing(Arc<[String]>);

impl Provider for Listing {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            if let Need::Tags(image) = need {
                facts.share_tags(image, Ok(Arc::clone(&self.0)));
            }
        }
    }
}

pub(crate) fn against_go() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let baseline = folder.path().join("baseline");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/baseline");
    stdout(Command::new("go").args(["build", "-o"]).arg(&baseline).current_dir(source))?;

    let engine = Engine::builder().build()?;
    let mut listings = [10_000, 100].map(|count| ("made up".to_owned(), ">=1.0.0 <3", tags(count))).to_vec();
    listings.extend(real_listings()?);
    for (name, constraint, tags) in listings {
        let file = folder.path().join("tags");
        fs::write(&file, tags.join("\n"))?;
        let (count, listing, options) = (tags.len(), Listing(tags.into()), Options::default());
        let mut query = Query::new(format!("registry.example/api:{constraint}"));
        query.settings =
            vec![("allow-tags".into(), format!("regexp:{ALLOW}")), ("ignore-tags".into(), IGNORE.into())];
        let [ours, sorted, one_pass] = in_turns(|| {
            let printed =
                stdout(Command::new(&baseline).args([constraint, ALLOW, IGNORE]).stdin(File::open(&file)?))?;
            let go = printed.lines().map(parse).collect::<Result<Vec<_>>>()?;
            let [(best, sorted), (_, lenient), (_, strict)] = go[..] else {
                bail!("the baseline printed {printed}")
            };
            let ours = median(|| {
                let chosen = engine.select(&query, &options, &listing).update.to.and_then(|to| to.tag);
                ensure!(
                    chosen.as_deref().unwrap_or_default() == best,
                    "{name}: we chose {chosen:?}, and Go {best}"
                );
                Ok(())
            })?;
            Ok([ours, sorted, lenient.min(strict)])
        })?;
        println!(
            "  {count} tags ({name}): {ours:.2?}; Go sorting {sorted:.2?} ({:.1} times), best single pass {one_pass:.2?} ({:.1} times)",
            ratio(sorted, ours),
            ratio(one_pass, ours),
        );
    }
    Ok(())
}

fn parse(line: &str) -> Result<(&str, Duration)> {
    let (best, nanoseconds) =
        line.split_once(' ').and_then(|(_, rest)| rest.split_once(' ')).context("a short line")?;
    Ok((best, Duration::from_nanos(nanoseconds.parse()?)))
}

fn real_listings() -> Result<Vec<(String, &'static str, Vec<String>)>> {
    let Some(folder) = std::env::var_os(LISTINGS) else {
        println!("  real listings are left out: {LISTINGS} names no folder");
        return Ok(Vec::new());
    };
    let mut listings = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".txt")) {
            let tags = fs::read_to_string(&path)?.split_whitespace().map(str::to_owned).collect();
            listings.push((name.to_owned(), "*", tags));
        }
    }
    listings.sort();
    Ok(listings)
}
