//! The parent's Secrets. They belong to no run, since the logins in them serve many.

use std::collections::BTreeMap;

use tagwright::{Answer, Code, Failure};

use super::Parent;
use super::messages::{Bytes, Question, Reply};

impl Parent {
    /// A Secret's data, without the fields that are no text. The engine has checked its name against the grant.
    pub fn secret(&self, namespace: &str, name: &str) -> Answer<BTreeMap<String, String>> {
        let question = Question::Secret { namespace, name };
        let line = self.ask(None, [&question].into_iter()).pop().flatten();
        let text = |(field, Bytes(bytes))| Some((field, String::from_utf8(bytes).ok()?));
        match Reply::<BTreeMap<String, Bytes>>::read(line.as_deref(), &question)? {
            Reply::Value(data) => Ok(data.into_iter().filter_map(text).collect()),
            Reply::Absent | Reply::Left => {
                Err(Failure::lasting(Code::SecretUnavailable, format!("{question} does not exist"))
                    .help("create it, or name another"))
            }
        }
    }

    /// One field of it.
    pub fn secret_field(&self, namespace: &str, name: &str, field: &str) -> Answer<String> {
        self.secret(namespace, name)?.remove(field).ok_or_else(|| {
            let message = format!("the Secret {namespace}/{name} has no text in `{field}`");
            Failure::lasting(Code::SecretUnavailable, message).help("add the field, or name another")
        })
    }
}
