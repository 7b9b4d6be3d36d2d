//! Telling code from comments, line by line.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Dockerfile,
    Env,
    Tfvars,
    Jsonnet,
}

impl Syntax {
    /// As the setting `holds` has it.
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "dockerfile" => Some(Self::Dockerfile),
            "env" => Some(Self::Env),
            "tfvars" => Some(Self::Tfvars),
            "jsonnet" => Some(Self::Jsonnet),
            _ => None,
        }
    }

    /// Whether a word without quotes is text, as in a shell. Elsewhere it is a number or a variable.
    pub(crate) fn has_bare_words(self) -> bool {
        matches!(self, Self::Dockerfile | Self::Env)
    }
}

pub(crate) struct Line<'a> {
    /// Where it starts in the text.
    pub(crate) start: usize,
    /// From there up to any comment. Empty if it starts within `/* */`.
    pub(crate) code: &'a str,
    /// After `#` or `//`.
    pub(crate) comment: &'a str,
    /// The insides of the quotes in its code.
    pub(crate) strings: Vec<Range<usize>>,
}

/// What a line leaves open for the next.
#[derive(Clone, Copy, PartialEq)]
enum Open<'a> {
    Nothing,
    Comment,
    /// A block of text, up to the line that starts with this. A `/*` in it opens nothing.
    Block(&'a str),
}

pub(crate) fn all(text: &str, syntax: Syntax) -> Vec<Line<'_>> {
    let body = text.trim_start_matches('\u{feff}');
    let (mut start, mut open) = (text.len() - body.len(), Open::Nothing);
    let line = |whole| {
        let line = read(str::trim_end(whole), start, syntax, &mut open);
        start += str::len(whole);
        line
    };
    body.split_inclusive('\n').map(line).collect()
}

fn read<'a>(text: &'a str, start: usize, syntax: Syntax, open: &mut Open<'a>) -> Line<'a> {
    if matches!(*open, Open::Block(end) if text.trim_start().starts_with(end)) {
        *open = Open::Nothing;
    }
    let (mut code_end, mut comment) = ((*open == Open::Comment).then_some(0), "");
    let (mut strings, mut quote, mut at) = (Vec::new(), None, 0);
    while let Some(rest @ [byte, ..]) = text.as_bytes().get(at..) {
        let is_code = quote.is_none() && *open != Open::Comment;
        let starts_word = || text.get(..at).is_some_and(|it| it.is_empty() || it.ends_with([' ', '\t']));
        let opens_comment = match rest {
            [b'#', ..] => !syntax.has_bare_words() || starts_word(),
            [b'/', b'/', ..] => !syntax.has_bare_words() && (*open == Open::Nothing || starts_word()),
            _ => false,
        };
        match (rest, quote) {
            _ if is_code && opens_comment => {
                comment = text.get(at..).unwrap_or_default().trim_start_matches(['#', '/']);
                code_end.get_or_insert(at);
                break;
            }
            ([b'*', b'/', ..], _) if *open == Open::Comment => (*open, at) = (Open::Nothing, at + 1),
            _ if *open == Open::Comment => {}
            ([b'/', b'*', ..], None) if !syntax.has_bare_words() && *open == Open::Nothing => {
                code_end.get_or_insert(at);
                (*open, at) = (Open::Comment, at + 1);
            }
            ([b'\\', ..], _) => at += 1,
            ([b'"' | b'\'', ..], None) => quote = Some((*byte, at + 1)),
            (_, Some((closer, from))) if closer == *byte => {
                strings.extend(code_end.is_none().then_some(from..at));
                quote = None;
            }
            _ => {}
        }
        at += 1;
    }
    let code = text.get(..code_end.unwrap_or(text.len())).unwrap_or_default().trim_end();
    if *open == Open::Nothing {
        *open = block_end(code, syntax).map_or(Open::Nothing, Open::Block);
    }
    Line { start, code, comment, strings }
}

/// What ends the block of text that a line opens.
fn block_end(code: &str, syntax: Syntax) -> Option<&str> {
    match syntax {
        Syntax::Jsonnet => {
            (code.trim_end_matches('-').ends_with("|||") && code.trim() != "|||").then_some("|||")
        }
        Syntax::Tfvars => {
            let word = code.rsplit_once("<<")?.1.trim_start_matches('-');
            (!word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_')).then_some(word)
        }
        Syntax::Dockerfile | Syntax::Env => None,
    }
}
