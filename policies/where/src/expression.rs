//! Compiling an expression once, and running it for many tags.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt::Display;
use std::sync::Arc;

use cel::extractors::This;
use cel::parser::{Expression as Tree, PrattParser};
use cel::{Context, Env, ExecutionError, Value};
use regex_lite::Regex;
use tagwright_guest::Problem;
use tagwright_guest::syntax::pattern;

pub(crate) const KEY: &str = "where";
const VARIABLES: [&str; 7] = ["tag", "current", "created", "labels", "annotations", "attestations", "now"];
const MATCHES: &str = "matches";
const LONGEST: usize = 4096;

pub(crate) type Variables = Vec<(&'static str, Value)>;

pub(crate) struct Expression {
    tree: Tree,
    /// The variables that it reads.
    used: Vec<String>,
    context: Context<'static, 'static>,
}

impl Expression {
    /// `shared` are the variables that all tags have in common.
    pub(crate) fn new(text: &str, shared: Variables) -> Result<Self, Problem> {
        if text.len() > LONGEST {
            return Err(refusal(format_args!("it is longer than {LONGEST} bytes")));
        }
        let mut env = Env::stdlib();
        env.add_library(cel::extensions::Strings::default()).map_err(refusal)?;
        let tree = PrattParser::new().enable_optional_syntax(true).parse(text).map_err(|found| {
            let first = found.errors.first().map(|it| format!("{} (at character {})", it.msg, it.pos.1));
            refusal(first.unwrap_or_default())
        })?;
        let mut context = Context::with_env(Arc::new(env));
        context.add_function(MATCHES, matches).map_err(refusal)?;
        shared.into_iter().for_each(|(name, value)| context.add_variable_from_value(name, value));

        let mut used: Vec<_> = tree.references().variables().into_iter().map(str::to_owned).collect();
        used.sort();
        // The names of types, such as `string`, stand for themselves.
        let is_type =
            |name: &str| PrattParser::new().parse(name).is_ok_and(|it| context.resolve(&it).is_ok());
        if let Some(unknown) = used.iter().find(|name| !VARIABLES.contains(&name.as_str()) && !is_type(name))
        {
            let help = format!("put a text in quotes, or use one of: {}", VARIABLES.join(", "));
            return Err(refusal(format_args!("there is no variable `{unknown}`")).help(help));
        }
        let expression = Self { tree, used, context };
        // Many mistakes show with any tag, and so can be told before there is one.
        match expression.accepts(vec![("tag", "1.0.0".into())]) {
            Err(ExecutionError::UndeclaredReference(name)) if VARIABLES.contains(&name.as_str()) => {
                Ok(expression)
            }
            Err(error) if is_mistake(&error) => Err(refusal(error)),
            _ => Ok(expression),
        }
    }

    pub(crate) fn uses(&self, variable: &str) -> bool {
        self.used.iter().any(|name| name == variable)
    }

    pub(crate) fn accepts(&self, variables: Variables) -> Result<bool, ExecutionError> {
        let mut scope = self.context.new_inner_scope();
        variables.into_iter().for_each(|(name, value)| scope.add_variable_from_value(name, value));
        match scope.resolve(&self.tree)? {
            Value::Bool(accepts) => Ok(accepts),
            other => {
                Err(ExecutionError::UnexpectedType { got: other.type_of().to_string(), want: "bool".into() })
            }
        }
    }
}

/// Whether an error lies in the expression, and not in what an image holds.
pub(crate) fn is_mistake(error: &ExecutionError) -> bool {
    match error {
        ExecutionError::FunctionError { function, .. } => function == MATCHES,
        ExecutionError::UndeclaredReference(_)
        | ExecutionError::NoSuchOverload(_)
        | ExecutionError::UnexpectedType { .. }
        | ExecutionError::InvalidArgumentCount { .. }
        | ExecutionError::ValuesNotComparable(..)
        | ExecutionError::UnsupportedBinaryOperator(..) => true,
        _ => false,
    }
}

pub(crate) fn refusal(why: impl Display) -> Problem {
    Problem::invalid_setting(KEY, format!("`{KEY}` cannot be used: {why}"))
        .help("write a condition in CEL, such as `labels[\"channel\"] == \"stable\"`")
}

/// The library's own would compile its pattern again for each tag, and run out of fuel.
fn matches(This(text): This<Arc<String>>, pattern: Arc<String>) -> Result<bool, ExecutionError> {
    thread_local! {
        static COMPILED: RefCell<BTreeMap<Arc<String>, Regex>> = const { RefCell::new(BTreeMap::new()) };
    }
    COMPILED.with_borrow_mut(|compiled| match compiled.entry(pattern) {
        Entry::Occupied(known) => Ok(known.get().is_match(&text)),
        Entry::Vacant(new) => match Regex::new(&pattern::from_go(new.key())) {
            Ok(regex) => Ok(new.insert(regex).is_match(&text)),
            Err(why) => Err(ExecutionError::function_error(MATCHES, why)),
        },
    })
}
