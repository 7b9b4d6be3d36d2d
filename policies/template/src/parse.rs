//! The grammar of Go templates.

use std::collections::BTreeMap;

use crate::lex::{Item, Token, lex};
use crate::{Error, MAX_DEPTH, Value, functions};

/// A template and those that it defines.
pub(crate) struct Template<'a> {
    pub(crate) body: Vec<Node<'a>>,
    pub(crate) defined: BTreeMap<String, Vec<Node<'a>>>,
}

pub(crate) enum Node<'a> {
    Text(&'a str),
    Action(Pipeline<'a>),
    Block { keyword: Keyword, subject: Pipeline<'a>, body: Vec<Node<'a>>, otherwise: Vec<Node<'a>> },
    Call(String, Option<Pipeline<'a>>),
    Break,
    Continue,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keyword {
    If,
    With,
    Range,
}

pub(crate) struct Pipeline<'a> {
    /// Those that take its value.
    pub(crate) variables: Vec<&'a str>,
    /// `:=`, not `=`.
    pub(crate) declares: bool,
    pub(crate) commands: Vec<Vec<Operand<'a>>>,
}

pub(crate) struct Operand<'a> {
    pub(crate) term: Term<'a>,
    pub(crate) fields: Vec<&'a str>,
}

pub(crate) enum Term<'a> {
    Literal(Value),
    Dot,
    Variable(&'a str),
    Function(&'a str),
    Group(Pipeline<'a>),
}

/// What ended a run of nodes.
enum End<'a> {
    Input,
    Closed,
    /// With the tokens after `else`.
    Else(Vec<Token<'a>>),
}

struct Parser<'a> {
    items: std::vec::IntoIter<Item<'a>>,
    defined: BTreeMap<String, Vec<Node<'a>>>,
}

pub(crate) fn parse(template: &str) -> Result<Template<'_>, Error> {
    let mut parser = Parser { items: lex(template)?.into_iter(), defined: BTreeMap::new() };
    match parser.nodes(0)? {
        (body, End::Input) => Ok(Template { body, defined: parser.defined }),
        _ => Err(Error::invalid("an `end` or `else` has no block; each string is a template of its own")),
    }
}

impl<'a> Parser<'a> {
    fn nodes(&mut self, depth: usize) -> Result<(Vec<Node<'a>>, End<'a>), Error> {
        if depth > MAX_DEPTH {
            return Err(Error::too_deep());
        }
        let mut nodes = Vec::new();
        while let Some(item) = self.items.next() {
            let tokens = match item {
                Item::Action(tokens) => tokens,
                Item::Text(text) => {
                    nodes.push(Node::Text(text));
                    continue;
                }
            };
            match tokens.as_slice() {
                [Token::Word("end")] => return Ok((nodes, End::Closed)),
                [Token::Word("else"), rest @ ..] => return Ok((nodes, End::Else(rest.to_vec()))),
                [Token::Word(word @ ("define" | "block" | "template")), Token::Literal(name), rest @ ..] => {
                    if *word != "template" {
                        let body = self.until_end(depth)?;
                        self.defined.insert(name.to_string(), body);
                    }
                    if *word != "define" {
                        let data = (!rest.is_empty()).then(|| whole_pipeline(rest)).transpose()?;
                        nodes.push(Node::Call(name.to_string(), data));
                    }
                }
                tokens => nodes.push(self.node(tokens, depth)?),
            }
        }
        Ok((nodes, End::Input))
    }

    fn node(&mut self, tokens: &[Token<'a>], depth: usize) -> Result<Node<'a>, Error> {
        let (keyword, subject) = match tokens {
            [Token::Word("break")] => return Ok(Node::Break),
            [Token::Word("continue")] => return Ok(Node::Continue),
            [Token::Word("if"), rest @ ..] => (Keyword::If, whole_pipeline(rest)?),
            [Token::Word("with"), rest @ ..] => (Keyword::With, whole_pipeline(rest)?),
            [Token::Word("range"), rest @ ..] => (Keyword::Range, whole_pipeline(rest)?),
            _ => return Ok(Node::Action(whole_pipeline(tokens)?)),
        };
        let (body, end) = self.nodes(depth + 1)?;
        let otherwise = match end {
            End::Input => return Err(unclosed()),
            End::Closed => Vec::new(),
            End::Else(chained) => match chained.first() {
                None => self.until_end(depth)?,
                Some(Token::Word("if" | "with")) => vec![self.node(&chained, depth + 1)?],
                Some(_) => return Err(Error::invalid("only `if` or `with` can follow `else`")),
            },
        };
        Ok(Node::Block { keyword, subject, body, otherwise })
    }

    fn until_end(&mut self, depth: usize) -> Result<Vec<Node<'a>>, Error> {
        match self.nodes(depth + 1)? {
            (nodes, End::Closed) => Ok(nodes),
            _ => Err(unclosed()),
        }
    }
}

fn unclosed() -> Error {
    Error::invalid("a block has no `{{ end }}`; each string is a template of its own")
}

fn whole_pipeline<'a>(mut tokens: &[Token<'a>]) -> Result<Pipeline<'a>, Error> {
    let pipeline = pipeline(&mut tokens, 0)?;
    if tokens.is_empty() {
        Ok(pipeline)
    } else {
        Err(Error::invalid("an action has a stray `)`, `,` or `=`"))
    }
}

fn pipeline<'a>(tokens: &mut &[Token<'a>], depth: usize) -> Result<Pipeline<'a>, Error> {
    use Token::{Sign, Variable};
    if depth > MAX_DEPTH {
        return Err(Error::too_deep());
    }
    let (variables, sign, rest) = match *tokens {
        [Variable(one), Sign(sign @ (":=" | "=")), rest @ ..] => (vec![*one], *sign, rest),
        [Variable(key), Sign(","), Variable(item), Sign(sign @ (":=" | "=")), rest @ ..] => {
            (vec![*key, *item], *sign, rest)
        }
        rest => (Vec::new(), "", rest),
    };
    *tokens = rest;
    let mut commands = Vec::new();
    loop {
        let mut command = Vec::new();
        while let Some(operand) = operand(tokens, depth)? {
            command.push(operand);
        }
        if command.is_empty() {
            return Err(Error::invalid("an action lacks a value"));
        }
        commands.push(command);
        let [Sign("|"), rest @ ..] = *tokens else {
            return Ok(Pipeline { variables, declares: sign == ":=", commands });
        };
        *tokens = rest;
    }
}

fn operand<'a>(tokens: &mut &[Token<'a>], depth: usize) -> Result<Option<Operand<'a>>, Error> {
    let Some((first, mut rest)) = tokens.split_first() else { return Ok(None) };
    let mut fields = Vec::new();
    let term = match first {
        Token::Literal(value) => Term::Literal(value.clone()),
        Token::Dot => Term::Dot,
        Token::Variable(name) => Term::Variable(name),
        Token::Word(name) if functions::exists(name) => Term::Function(name),
        Token::Word(name) => {
            return Err(Error::invalid(format!("`{name}` is no function; a parameter is written `.{name}`")));
        }
        Token::Field(name) => {
            fields.push(*name);
            Term::Dot
        }
        Token::Sign("(") => {
            let group = pipeline(&mut rest, depth + 1)?;
            rest = rest
                .strip_prefix(&[Token::Sign(")")])
                .ok_or_else(|| Error::invalid("a `(` is not closed"))?;
            Term::Group(group)
        }
        Token::Sign(_) | Token::Member(_) => return Ok(None),
    };
    while let [Token::Member(name), after @ ..] = rest {
        fields.push(name);
        rest = after;
    }
    *tokens = rest;
    Ok(Some(Operand { term, fields }))
}
