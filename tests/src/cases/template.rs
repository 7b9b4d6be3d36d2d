//! A file of a case, in which `«old→new»` marks what `apply` must change.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};
use tagwright_syntax::pointer;

use super::documents;

/// Runs of text, each as it is before and in every form that is right afterwards.
#[derive(Default)]
pub struct Template(Vec<(String, Vec<String>)>);

impl Template {
    /// Finds the marks.
    pub fn parse(mut text: &str) -> Result<Self> {
        let fixed = |text: &str| (text.to_owned(), vec![text.to_owned()]);
        let mut pieces = Vec::new();
        while let Some((before, rest)) = text.split_once('«') {
            let (change, after) = rest.split_once('»').context("a « lacks its »")?;
            let (old, new) = change.split_once('→').context("a change lacks its →")?;
            pieces.extend([fixed(before), (old.to_owned(), new.split('‖').map(str::to_owned).collect())]);
            text = after;
        }
        pieces.push(fixed(text));
        Ok(Self(pieces))
    }

    /// The file before `apply`.
    pub fn before(&self) -> String {
        self.0.iter().map(|(old, _)| old.as_str()).collect()
    }

    fn after(&self) -> String {
        self.0.iter().map(|(_, new)| new[0].as_str()).collect()
    }

    /// The marked text changed, and every other byte stayed.
    pub(super) fn check_replaced(&self, got: &str) -> Result<()> {
        let mut rests = vec![got];
        for (_, forms) in &self.0 {
            rests = rests
                .iter()
                .flat_map(|rest| forms.iter().filter_map(|form| rest.strip_prefix(form)))
                .collect();
        }
        if rests.contains(&"") {
            return Ok(());
        }
        let want = self.after();
        let pairs = want.split_inclusive('\n').chain([""]).zip(got.split_inclusive('\n').chain([""]));
        let ((want, got), line) =
            pairs.zip(1..).find(|((want, got), _)| want != got).context("no line differs")?;
        bail!("line {line}: want {want:?}, got {got:?}")
    }

    /// The values were added and no others, and the old lines and comments stayed.
    pub(super) fn check_added(
        &self,
        got: &str,
        adds: &Map<String, Value>,
        rewrites: &[String],
    ) -> Result<()> {
        let old = self.after();
        let (mut want, mut found) = (documents(&old)?, documents(got)?);
        for (path, value) in adds {
            *slot(&mut want[0], path)? = value.clone();
            // The order of added items is free.
            if let (Some(items), Some(Value::Array(others))) = (value.as_array(), found[0].pointer_mut(path))
            {
                others.sort_by_key(|other| items.iter().position(|item| item == other));
            }
        }
        ensure!(found == want, "want {} added and nothing else, got:\n{got}", json!(adds));

        ensure!(old.starts_with('\u{feff}') == got.starts_with('\u{feff}'), "the byte order mark moved");
        let (old, got) = (old.trim_start_matches('\u{feff}'), got.trim_start_matches('\u{feff}'));
        let mut lines = got.split_inclusive('\n');
        for kept in old.split_inclusive('\n').filter(|line| !rewrites.iter().any(|mark| line.contains(mark)))
        {
            ensure!(lines.any(|line| line == kept), "the line {kept:?} was rewritten");
        }
        ensure!(old.is_empty() || comments(old) == comments(got), "a comment was lost or added");
        ensure!(!old.contains("\r\n") || !got.replace("\r\n", "").contains('\n'), "mixed line ends");
        Ok(())
    }
}

/// The value at a pointer, with maps created on the way.
fn slot<'a>(root: &'a mut Value, path: &str) -> Result<&'a mut Value> {
    pointer::keys(path).try_fold(root, |node, key| match node {
        Value::Array(items) => items.get_mut(key.parse::<usize>()?).context("no such item"),
        Value::Null | Value::Object(_) => Ok(&mut node[key]),
        _ => bail!("{path} leads into a scalar"),
    })
}

fn comments(text: &str) -> Vec<&str> {
    fn comment(line: &str) -> Option<&str> {
        let starts = |at: &usize| *at == 0 || line[..*at].ends_with(char::is_whitespace);
        line.match_indices('#').map(|(at, _)| at).find(starts).map(|at| &line[at..])
    }
    text.lines().filter_map(comment).collect()
}

#[test]
fn the_judge_rejects_wrong_files() {
    let template = Template::parse("a: «1→\"2\"‖'2'» # why\n").unwrap();
    assert!(template.check_replaced("a: '2' # why\n").is_ok());
    for wrong in ["a: 1 # why\n", "a: '2'  # why\n", "a: '2' # why\n\n"] {
        assert!(template.check_replaced(wrong).is_err(), "{wrong}");
    }
    let adds = Map::from_iter([("/b/c".to_owned(), json!("1"))]);
    assert!(template.check_added("a: \"2\" # why\nb: {c: '1'}\n", &adds, &[]).is_ok());
    for wrong in
        ["a: \"2\" # why\nb: {c: 1}\n", "a: \"2\"\nb: {c: '1'}\n", "a: \"2\" # why\nb: {c: '1'} # new\n"]
    {
        assert!(template.check_added(wrong, &adds, &[]).is_err(), "{wrong}");
    }
}
