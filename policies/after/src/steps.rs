//! The earlier steps of a RollingSync. Argo CD may sync a later step first, so its value waits for them all.

use tagwright_guest::gate::{Query, Verdict, resources};
use tagwright_guest::{Code, Problem, Rule, host};

use crate::stage::{self, Stage};
use crate::status::Health;
use crate::{KEY, Promoted, judge};

const HELP: &str = "it follows once every earlier step of the RollingSync runs it in health; \
                    to write it without waiting, set `ignore-steps`";

/// Narrows the `verdicts`, one for each candidate, to what every Application of an earlier step runs in health.
pub(crate) fn narrow(query: &Query, verdicts: &mut [Verdict]) {
    let goes_on = |verdict: &Verdict| matches!(verdict, Verdict::Pass | Verdict::Pin(_));
    for name in query.rule.get("earlier-steps").into_iter().flat_map(|names| names.split(',')) {
        if !verdicts.iter().any(goes_on) {
            break;
        }
        let stage = match Step::read(&query.rule, name) {
            Step::Live(stage) => stage,
            Step::WithoutImage => continue,
            Step::InFiles => {
                if query.rule.get(KEY).is_none() {
                    host::warn(unordered(name));
                }
                break;
            }
        };
        let promoted = stage.as_ref().map(Promoted::running_in);
        for (candidate, verdict) in query.candidates.iter().zip(&mut *verdicts).filter(|it| goes_on(it.1)) {
            let why = match (promoted.as_ref().map(|it| judge(query, it, candidate)), &*verdict, &stage) {
                (Ok(Ok(Verdict::Pin(own))), Verdict::Pin(other), _) if own != *other => {
                    format!("{name} runs it with another digest than the other stages")
                }
                (Ok(Ok(Verdict::Pass)), ..) => continue,
                (Ok(Ok(pin)), ..) => {
                    *verdict = pin;
                    continue;
                }
                (Ok(Err(Some(how))), ..) => format!("{name} runs it {how}"),
                (.., Ok(stage)) => stage.to_string(),
                (.., Err(unknown)) => unknown.message.clone(),
            };
            let problem =
                Problem::new(Code::NotPromoted, format!("{} is not promoted: {why}", candidate.tag));
            *verdict = Verdict::Wait { problem: problem.help(HELP), until: None };
        }
    }
}

/// What is known of an Application in an earlier step.
enum Step {
    /// Err: why it is not known what it runs.
    Live(Result<Stage, Problem>),
    /// It does not deploy this image or chart.
    WithoutImage,
    /// It has no status, and the run is not in a cluster.
    InFiles,
}

impl Step {
    fn read(rule: &Rule, name: &str) -> Self {
        let mut found = resources::find(None, name).into_iter();
        let Some(application) = found.find(|it| it.json["kind"] == "Application") else {
            return Self::Live(Err(Problem::new(Code::NotPromoted, format!("{name} does not exist yet"))));
        };
        let lacks_image =
            || application.versions(false).map_or_else(|why| stage::is_unfound(&why), |it| it.is_empty());
        match stage::is_in_files(&application) {
            true if lacks_image() => Self::WithoutImage,
            true => Self::InFiles,
            false => match Stage::read(rule, name, &application, false) {
                // Until it is in health, the image may be missing only because no pod has started.
                Ok(stage) if stage.health == Health::Good && stage.running.is_empty() && lacks_image() => {
                    Self::WithoutImage
                }
                stage => Self::Live(stage),
            },
        }
    }
}

fn unordered(earlier: &str) -> Problem {
    let message = format!(
        "files do not tell whether {earlier} has run this version, and RollingSync may sync a later step first"
    );
    Problem::new(Code::RolloutOrder, message)
        .help("give each step a value of its own, and add the live Applications to the inputs")
}
