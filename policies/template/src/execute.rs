//! Runs a parsed Go template.

use crate::functions::{self, Failure};
use crate::parse::{Keyword, Node, Operand, Pipeline, Template, Term, parse};
use crate::{Error, MAX_DEPTH, MAX_OUTPUT, MAX_STEPS, Options, Value, unknown};

/// The limits, which `tpl` shares with its caller.
pub(crate) struct Run {
    options: Options,
    steps: usize,
    depth: usize,
}

struct Frame<'r, 'a> {
    run: &'r mut Run,
    template: &'r Template<'a>,
    variables: Vec<(&'a str, Value)>,
    /// The latest key that was looked up in vain, which explains a nil that a function rejects.
    missed: Option<String>,
    output: String,
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl Run {
    pub(crate) fn new(options: Options) -> Self {
        Self { options, steps: 0, depth: 0 }
    }

    pub(crate) fn render(&mut self, text: &str, data: &Value) -> Result<String, Error> {
        let template = parse(text)?;
        let variables = vec![("$", data.clone())];
        let mut frame =
            Frame { run: self, template: &template, variables, missed: None, output: String::new() };
        frame.nodes(&template.body, data)?;
        Ok(frame.output)
    }

    fn step(&mut self) -> Result<(), Error> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            Err(Error::Unknown(format!("more than {MAX_STEPS} steps")))
        } else {
            Ok(())
        }
    }
}

impl<'a> Frame<'_, 'a> {
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        self.run.step()?;
        if self.run.depth >= MAX_DEPTH {
            return Err(Error::too_deep());
        }
        self.run.depth += 1;
        let result = work(self);
        self.run.depth -= 1;
        result
    }

    fn nodes(&mut self, nodes: &[Node<'a>], dot: &Value) -> Result<Flow, Error> {
        self.nested(|frame| {
            for node in nodes {
                let flow = frame.node(node, dot)?;
                if flow != Flow::Next {
                    return Ok(flow);
                }
            }
            Ok(Flow::Next)
        })
    }

    fn node(&mut self, node: &Node<'a>, dot: &Value) -> Result<Flow, Error> {
        self.run.step()?;
        match node {
            Node::Break => return Ok(Flow::Break),
            Node::Continue => return Ok(Flow::Continue),
            Node::Text(text) => self.output.push_str(text),
            Node::Action(pipeline) => match self.pipeline(pipeline, dot)? {
                _ if !pipeline.variables.is_empty() => {}
                Value::Nil => self.output.push_str("<no value>"),
                value => self.output.push_str(&value.to_string()),
            },
            Node::Block { keyword, subject, body, otherwise } => {
                let scope = self.variables.len();
                let value = known(self.pipeline(subject, dot)?)?;
                let flow = match keyword {
                    Keyword::Range if matches!(value, Value::Bool(_) | Value::Float(..) | Value::Text(_)) => {
                        return Err(Error::invalid(format!("`range` cannot go over a {}", value.kind())));
                    }
                    _ if !value.is_true() => self.nodes(otherwise, dot)?,
                    Keyword::If => self.nodes(body, dot)?,
                    Keyword::With => self.nodes(body, &value)?,
                    Keyword::Range => self.range(&subject.variables, &value, body)?,
                };
                self.variables.truncate(scope);
                return Ok(flow);
            }
            Node::Call(name, data) => {
                let body = self.template.defined.get(name);
                let body = body.ok_or_else(|| Error::invalid(format!("no template is called `{name}`")))?;
                let data =
                    data.as_ref().map(|data| self.pipeline(data, dot)).transpose()?.unwrap_or_default();
                let outer = std::mem::replace(&mut self.variables, vec![("$", data.clone())]);
                self.nodes(body, &data)?;
                self.variables = outer;
            }
        }
        if self.output.len() > MAX_OUTPUT { Err(Error::too_large()) } else { Ok(Flow::Next) }
    }

    fn range(&mut self, variables: &[&'a str], subject: &Value, body: &[Node<'a>]) -> Result<Flow, Error> {
        let turns: Box<dyn Iterator<Item = (Value, Value)>> = match subject {
            Value::List(items) => Box::new((0..).map(Value::Int).zip(items.iter().cloned())),
            Value::Map(map) => {
                let key =
                    |key: &String| map.struct_keys.get(key).cloned().unwrap_or_else(|| key.as_str().into());
                Box::new(map.entries.iter().map(move |(name, item)| (key(name), item.clone())))
            }
            Value::Int(count) => Box::new((0..*count).map(|turn| (Value::Int(turn), Value::Int(turn)))),
            _ => Box::new(std::iter::empty()),
        };
        let scope = self.variables.len();
        for (key, item) in turns {
            for (name, value) in variables.iter().rev().zip([&item, &key]) {
                *self.variable(name)? = value.clone();
            }
            let flow = self.nodes(body, &item)?;
            self.variables.truncate(scope);
            if flow == Flow::Break {
                break;
            }
        }
        Ok(Flow::Next)
    }

    fn variable(&mut self, name: &str) -> Result<&mut Value, Error> {
        let found = self.variables.iter_mut().rev().find(|(other, _)| *other == name);
        found.map(|(_, value)| value).ok_or_else(|| Error::invalid(format!("`{name}` is not declared")))
    }

    fn pipeline(&mut self, pipeline: &Pipeline<'a>, dot: &Value) -> Result<Value, Error> {
        let mut piped = None;
        for command in &pipeline.commands {
            piped = Some(match (command.as_slice(), piped) {
                ([Operand { term: Term::Function(name), .. }, arguments @ ..], piped) => {
                    self.call(name, arguments, piped, dot)?
                }
                ([operand], None) => self.operand(operand, dot)?,
                _ => return Err(Error::invalid("only a function takes arguments")),
            });
        }
        let value = piped.unwrap_or_default();
        for name in &pipeline.variables {
            if pipeline.declares {
                self.variables.push((name, value.clone()));
            } else {
                *self.variable(name)? = value.clone();
            }
        }
        Ok(value)
    }

    fn operand(&mut self, operand: &Operand<'a>, dot: &Value) -> Result<Value, Error> {
        let mut value = match &operand.term {
            Term::Literal(value) => value.clone(),
            Term::Dot => dot.clone(),
            Term::Variable(name) => self.variable(name)?.clone(),
            Term::Function(name) => self.call(name, &[], None, dot)?,
            Term::Group(group) => self.nested(|frame| frame.pipeline(group, dot))?,
        };
        let path = || format!(".{}", operand.fields.join("."));
        // Go has members of a missing key missing too, but fails on those of a null.
        let mut is_null = false;
        for field in &operand.fields {
            let found = match &value {
                Value::Nil if is_null => return Err(Error::Missing(path())),
                Value::Nil => None,
                value => functions::member(value, field).map_err(|failure| self.explain(&path(), failure))?,
            };
            if found.is_none() && self.run.options.strict {
                return Err(Error::Missing(path()));
            }
            is_null = found == Some(Value::Nil);
            value = found.unwrap_or_default();
        }
        if value == Value::Nil && !operand.fields.is_empty() {
            self.missed = Some(path());
        }
        Ok(value)
    }

    fn call(
        &mut self,
        name: &str,
        operands: &[Operand<'a>],
        piped: Option<Value>,
        dot: &Value,
    ) -> Result<Value, Error> {
        let mut arguments = Vec::new();
        for (index, operand) in operands.iter().enumerate() {
            let value = self.operand(operand, dot)?;
            // These two stop at the first argument that decides.
            let is_last = index + 1 == operands.len() && piped.is_none();
            if matches!(name, "and" | "or") && (is_last || known(value.clone())?.is_true() == (name == "or"))
            {
                return Ok(value);
            }
            arguments.push(value);
        }
        arguments.extend(piped);
        // Values are shared and never change, so a map that something else can see cannot be edited.
        let edits_shared_map = functions::EDITING.contains(&name) && !operands.first().is_some_and(is_fresh);
        match (name, arguments.as_slice()) {
            _ if edits_shared_map => Err(Error::Unknown(format!("`{name}` on a map that is used elsewhere"))),
            ("and" | "or", [.., last]) => Ok(last.clone()),
            ("tpl", [Value::Text(text), data]) if unknown::first(text).is_none() => {
                self.nested(|frame| frame.run.render(text, data)).map(Value::from)
            }
            _ => match functions::call(name, &arguments, self.run.options) {
                Ok(value) if value.is_bounded() => Ok(value),
                Ok(_) => Err(Error::too_large()),
                Err(failure) => Err(self.explain(name, failure)),
            },
        }
    }

    fn explain(&mut self, name: &str, failure: Failure) -> Error {
        match (failure, self.missed.take()) {
            (Failure::Nil, Some(key)) => Error::Missing(key),
            (Failure::Nil, None) => Error::invalid(format!("`{name}` is given nothing")),
            (Failure::Invalid(why), _) => Error::invalid(format!("`{name}` fails: {why}")),
            (Failure::TooLarge, _) => Error::too_large(),
            (Failure::Unknown, _) => Error::Unknown(format!("`{name}`")),
        }
    }
}

/// Whether an operand makes a new map.
fn is_fresh(operand: &Operand) -> bool {
    let last = match &operand.term {
        Term::Group(group) => group.commands.last().and_then(|command| command.first()),
        _ => Some(operand),
    };
    let makes_map = |name: &str| ["dict", "deepCopy", "mustDeepCopy", "fromYaml", "fromJson"].contains(&name);
    last.is_some_and(|last| matches!(last.term, Term::Function(name) if makes_map(name)))
}

/// A value that a decision can rest on.
fn known(value: Value) -> Result<Value, Error> {
    value.unknown().map(|name| Error::Unknown(format!("`{name}`"))).map_or(Ok(value), Err)
}
