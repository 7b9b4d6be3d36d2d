//! `.helmignore`. It is applied here and then removed, because Helm would also apply it to what is added
//! to the chart: unpacked dependencies, and the template that prints the values.

use tagwright_syntax::glob::Glob;

use crate::files::Files;

const NAME: &str = ".helmignore";

struct Rule {
    glob: Glob,
    is_negated: bool,
    is_for_folders: bool,
    /// Otherwise it is for the last part of a name.
    is_for_whole_names: bool,
}

/// About how much work [`apply`] is, as a number of bytes to read. Each rule meets each name.
pub(super) fn cost(chart: &Files) -> usize {
    let rules = chart.get(NAME).map_or(0, |file| file.bytes().len());
    chart.keys().map(String::len).sum::<usize>().saturating_mul(rules) / 16
}

/// The files that Helm would load. Rules that Helm would reject are left for it to read.
pub(super) fn apply(mut chart: Files) -> Files {
    let Some(rules) = chart.get(NAME).and_then(|file| parse(&String::from_utf8_lossy(file.bytes()))) else {
        return chart;
    };
    chart.remove(NAME);
    chart.retain(|name, _| {
        let folders = name.match_indices('/').filter_map(|(end, _)| Some((name.get(..end)?, true)));
        let mut names = folders.chain([(name.as_str(), false)]);
        !names.any(|(name, is_folder)| rules.iter().any(|rule| rule.ignores(name, is_folder)))
    });
    chart
}

fn parse(text: &str) -> Option<Vec<Rule>> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(Rule::parse).collect()
}

impl Rule {
    fn parse(line: &str) -> Option<Self> {
        let pattern = line.strip_prefix('!').unwrap_or(line);
        let pattern = pattern.strip_suffix('/').unwrap_or(pattern);
        Some(Self {
            glob: Glob::new(pattern.strip_prefix('/').unwrap_or(pattern))
                .ok()
                .filter(|_| !line.contains("**"))?,
            is_negated: line.starts_with('!'),
            is_for_folders: line.ends_with('/'),
            is_for_whole_names: pattern.contains('/'),
        })
    }

    /// Unlike in git, `!` ignores everything that does not match.
    fn ignores(&self, name: &str, is_folder: bool) -> bool {
        let name = if self.is_for_whole_names { name } else { name.rsplit('/').next().unwrap_or(name) };
        ((is_folder || !self.is_for_folders) && self.glob.matches(name)) != self.is_negated
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(rules: &str) -> String {
        let names = ["ci", "docs/ci/a.yaml", "templates/a.md", "templates/a.yaml", "values.yaml"];
        let mut chart = crate::files::of(&names.map(|name| (name, "")));
        chart.insert(NAME.to_owned(), crate::files::text(rules));
        Vec::from_iter(apply(chart).into_keys()).join(" ")
    }

    #[test]
    fn rules_are_read_as_helm_reads_them() {
        assert_eq!(kept("# notes\n*.md\nci/\n"), "ci templates/a.yaml values.yaml");
        assert_eq!(kept("/*.yaml\ntemplates/*"), "ci docs/ci/a.yaml");
        assert_eq!(kept("!*.yaml"), "values.yaml");
        assert!(kept("**/a.md").starts_with(".helmignore ci docs"));
    }
}
