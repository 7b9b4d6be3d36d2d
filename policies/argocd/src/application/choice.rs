//! Which of an Application's sources run the image.

use tagwright_guest::Code;
use tagwright_guest::syntax::repository::normalize_name;
use tagwright_guest::writer::documents;
use tagwright_guest::{Problem, Rule, Stop};
use tagwright_layers::{Image, Spelled, last_part};

use super::scope::Scope;
use super::source::Source;
use super::tool::{Survey, Tool};

/// The source that the `source` setting names, or else all that render something.
pub(super) fn candidates<'a>(scope: &'a Scope) -> Result<Vec<&'a Source>, Problem> {
    let all: Vec<_> = scope.sources.iter().filter(|source| source.renders()).collect();
    if all.is_empty() {
        return Err(Problem::new(Code::ImageNotFound, "the Application has no source that renders anything")
            .help("give it a source with a `path` or a `chart`")
            .at(&scope.app.at.key("spec")));
    }
    let Some(wanted) = scope.rule.get("source").filter(|wanted| !wanted.is_empty()) else { return Ok(all) };
    let tests: [&dyn Fn(&Source) -> bool; 5] = [
        &|source| source.spec.text("/name") == wanted,
        &|source| source.spec.text("/chart") == wanted,
        &|source| matches!(source.spec.text("/path"), path if !path.is_empty() && normalize_name(path) == normalize_name(wanted)),
        &|source| source.index.to_string() == wanted,
        &|source| source.names().contains(&wanted),
    ];
    let matching = |test: &dyn Fn(&Source) -> bool| {
        all.iter().copied().filter(|source| test(source)).collect::<Vec<_>>()
    };
    match tests.into_iter().map(matching).find(|found| !found.is_empty()) {
        Some(found) if found.len() == 1 => Ok(found),
        Some(found) => Err(ambiguous(scope, &found).setting("source")),
        None => Err(Problem::invalid_setting(
            "source",
            format!("no source that renders anything is called `{wanted}`"),
        )
        .help(format!("use one of: {}", labels(&all).join(", ")))),
    }
}

/// Holds the update if no pod runs the image and no source names it. That is no error, because one image list
/// is often copied to many Applications.
pub(super) fn require_in_use<'a>(scope: &Scope, tools: &[Box<dyn Tool + 'a>]) -> Result<(), Stop> {
    let original =
        scope.rule.get("kustomize.image-name").and_then(|name| tagwright_guest::Reference::parse(name).ok());
    let original = original.map(|name| name.normalized());
    let runs_original = original
        .is_some_and(|name| scope.running.reference(Image { normalized: &name, written: "" }).is_some());
    if scope.running.references().next().is_none()
        || scope.vouches()
        || runs_original
        || tools.iter().any(|tool| tool.survey().names_image)
    {
        return Ok(());
    }
    let message =
        format!("no pod of this Application runs {}, and no readable file names it", scope.image.written);
    let help = format!(
        "if it is used all the same, as by an idle CronJob, add {}",
        scope.annotation("force-update", "\"true\"")
    );
    Err(Stop::Held(Problem::new(Code::ImageNotUsed, message).help(help)))
}

/// The sources to write.
pub(super) fn choose<'t, 'a>(
    scope: &Scope,
    tools: &'t [Box<dyn Tool + 'a>],
) -> Result<Vec<&'t (dyn Tool + 'a)>, Problem> {
    if let [only] = tools {
        return Ok(vec![only.as_ref()]);
    }
    let (own, others) = ([scope.rule.alias(), last_part(scope.image.normalized)], other_names(scope));
    let evidence = |tool: &dyn Tool| {
        let names = tool.source().names();
        let is_named = own.iter().any(|name| names.contains(name));
        Evidence {
            survey: tool.survey(),
            is_named,
            is_named_for_other: !is_named && others.iter().any(|name| names.contains(&name.as_str())),
        }
    };
    let picked =
        |indexes: Vec<usize>| indexes.into_iter().filter_map(|index| tools.get(index)).map(Box::as_ref);
    match decide(&tools.iter().map(|tool| evidence(tool.as_ref())).collect::<Vec<_>>()) {
        Ok(chosen) => Ok(picked(chosen).collect()),
        Err(tied) if tied.is_empty() => {
            let sources: Vec<_> = tools.iter().map(|tool| tool.source()).collect();
            let message = format!(
                "none of the sources {} names {} or could take it",
                labels(&sources).join(", "),
                scope.image.written
            );
            Err(Problem::new(Code::ImageNotFound, message)
                .help(format!("say which one runs it with {}", choices(scope, &sources))))
        }
        Err(tied) => Err(ambiguous(scope, &picked(tied).map(Tool::source).collect::<Vec<_>>())),
    }
}

struct Evidence {
    survey: Survey,
    /// It is called like the alias or the image.
    is_named: bool,
    /// It is called like another of the Application's images.
    is_named_for_other: bool,
}

/// The chosen sources, or else those between which nothing decides.
fn decide(sources: &[Evidence]) -> Result<Vec<usize>, Vec<usize>> {
    let those = |test: &dyn Fn(&Evidence) -> bool| -> Vec<usize> {
        sources
            .iter()
            .enumerate()
            .filter(|(_, it)| !it.survey.names_other && test(it))
            .map(|(index, _)| index)
            .collect()
    };
    // Where configured keys exist in one source that names the image, they mean nothing in another.
    let mut naming =
        [those(&|it| it.survey.names_image && it.survey.defines_key), those(&|it| it.survey.names_image)]
            .into_iter();
    if let Some(all) = naming.find(|found| !found.is_empty()) {
        return Ok(all);
    }
    let named = those(&|it| it.survey.could_take && it.is_named);
    let reads_target = |it: &Evidence| it.survey.could_take && !it.survey.misses_target;
    // Updating one chart defines the key there. That must not draw the next image away from its own chart.
    let defining = those(&|it| {
        reads_target(it) && it.survey.defines_key && (named.is_empty() || !it.is_named_for_other)
    });
    let named_readers = those(&|it| reads_target(it) && it.is_named);
    // If no source reads the target, take the first that could take the image, to report the refusal.
    let refusing = those(&|it| it.survey.could_take).into_iter().take(1).collect();
    let found = [defining, named_readers, named, those(&reads_target), refusing]
        .into_iter()
        .find(|found| !found.is_empty());
    match found.unwrap_or_default() {
        one if one.len() == 1 => Ok(one),
        tied => Err(tied),
    }
}

/// The aliases and last name parts of the images that the Application lists or runs.
fn other_names(scope: &Scope) -> Vec<String> {
    let rules = documents::other_rules();
    let listed = rules.iter().flat_map(|rule| [rule.alias(), rule.image()]);
    let names = listed.chain(scope.running.references().map(|Spelled { name, .. }| name));
    names.map(|name| last_part(name).to_owned()).collect()
}

/// Whether another rule of the Application is for an image, or is called like it.
pub(super) fn has_rule(image: &str) -> bool {
    let is_for_it = |rule: &Rule| [rule.alias(), rule.image()].map(last_part).contains(&last_part(image));
    documents::other_rules().iter().any(is_for_it)
}

fn ambiguous(scope: &Scope, sources: &[&Source]) -> Problem {
    let labels = labels(sources);
    let message =
        format!("nothing tells which of the sources {} runs {}", labels.join(", "), scope.image.written);
    Problem::new(Code::AmbiguousSource, message)
        .help(format!("add {}", choices(scope, sources)))
        .at(&scope.app.at.descend("/spec/sources"))
}

/// The annotation for each source, as alternatives.
fn choices(scope: &Scope, sources: &[&Source]) -> String {
    labels(sources).iter().map(|label| scope.annotation("source", label)).collect::<Vec<_>>().join(" or ")
}

/// What tells sources apart: their labels, or their indexes where those repeat.
fn labels(sources: &[&Source]) -> Vec<String> {
    let label = |source: &&Source| {
        let is_unique = sources.iter().filter(|other| other.label() == source.label()).count() == 1;
        if is_unique { source.label() } else { format!("\"{}\"", source.index) }
    };
    sources.iter().map(label).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rule_that_finds_any_source_decides() {
        // i: names the image, o: names another, k: defines the key, n: named like it, m: like another, x:
        // cannot take it, t: does not read the target.
        for (sources, want) in [
            ("ik k ik", Ok(vec![0, 2])),
            ("i ik", Ok(vec![1])),
            ("iok k", Ok(vec![1])),
            ("ok k n", Ok(vec![1])),
            ("k k n", Err(vec![0, 1])),
            ("km n", Ok(vec![1])),
            ("km kn", Ok(vec![1])),
            ("km -", Ok(vec![0])),
            ("on -", Ok(vec![1])),
            ("n n -", Err(vec![0, 1])),
            ("x -", Ok(vec![1])),
            ("- -", Err(vec![0, 1])),
            ("o x", Err(vec![])),
            ("kt k", Ok(vec![1])),
            ("knt km", Ok(vec![0])),
            ("nt n", Ok(vec![1])),
            ("t -", Ok(vec![1])),
            ("x t t", Ok(vec![1])),
        ] {
            let evidence = |flags: &str| Evidence {
                survey: Survey {
                    names_image: flags.contains('i'),
                    names_other: flags.contains('o'),
                    defines_key: flags.contains('k'),
                    could_take: !flags.contains('x'),
                    misses_target: flags.contains('t'),
                },
                is_named: flags.contains('n'),
                is_named_for_other: flags.contains('m'),
            };
            assert_eq!(decide(&sources.split(' ').map(evidence).collect::<Vec<_>>()), want, "{sources}");
        }
    }
}
