//! Bearer tokens, and whose they are.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tagwright::Engine;
use tagwright_facts::text::read_text;

use crate::reload::Load;

const MAX_MEBIBYTES: u32 = 16;

/// Who is calling.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Caller {
    /// The name of a grant. None: the operator.
    pub(crate) tenant: Option<String>,
}

impl Caller {
    /// Its tenant, if there are grants and none has that name.
    pub(crate) fn missing_grant(&self, engine: &Engine) -> Option<&str> {
        self.tenant.as_deref().filter(|name| engine.grants().is_some_and(|grants| !grants.contains(name)))
    }
}

/// Only digests are kept. They are all of one length, so a comparison tells nothing of a token's.
pub struct Tokens(Vec<([u8; 32], Caller)>);

impl Tokens {
    /// Reads the file of `--token-file`.
    pub fn load(file: &Path, load: &mut Load) -> Result<Self> {
        let read = |file| Self::parse(&read_text(File::open(file)?, MAX_MEBIBYTES)?);
        let tokens = read(load.watch(file))
            .with_context(|| format!("--token-file: cannot read {}", file.display()))?;
        // Later on, an empty file is how the last token is revoked.
        ensure!(!load.is_first || !tokens.0.is_empty(), "--token-file: {} holds no token", file.display());
        Ok(tokens)
    }

    /// Reads lines of `TOKEN [TENANT]`. No error quotes the text, which is secret.
    fn parse(text: &str) -> Result<Self> {
        let mut tokens = Vec::new();
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let words: Vec<_> = line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
            let (token, tenant) = match words[..] {
                [] => continue,
                [token] => (token, None),
                [token, tenant] => (token, Some(tenant.to_owned())),
                _ => bail!("line {number} has more than two words; write `TOKEN` or `TOKEN TENANT`"),
            };
            // This also keeps `TOKEN,TENANT` and `TOKEN:TENANT` from becoming the operator's tokens.
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._~+/=".contains(c);
            ensure!(
                token.chars().all(is_allowed),
                "line {number}: a token has only letters, digits and `-._~+/=`, and a space comes before its tenant"
            );
            let digest = Sha256::digest(token).into();
            ensure!(tokens.iter().all(|(other, _)| *other != digest), "line {number} repeats a token");
            tokens.push((digest, Caller { tenant }));
        }
        Ok(Self(tokens))
    }

    /// Whether the tenant of some token has no grant.
    pub fn lack_a_grant(&self, engine: &Engine) -> bool {
        self.0.iter().any(|(_, caller)| caller.missing_grant(engine).is_some())
    }

    /// Whom the value of an `Authorization` header stands for. Every token is compared, in constant time.
    pub(super) fn caller(&self, authorization: &str) -> Option<&Caller> {
        let (_, token) =
            authorization.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))?;
        let given = Sha256::digest(token.trim());
        self.0.iter().fold(
            None,
            |found, (digest, caller)| if digest.ct_eq(&given).into() { Some(caller) } else { found },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_token_admits() {
        let tokens = Tokens::parse("\u{feff}# staff\r\nalpha\r\n\n  beta\tshop # since May\n").unwrap();
        let tenant = |header| tokens.caller(header).map(|caller| caller.tenant.as_deref());
        assert_eq!(tenant("Bearer alpha"), Some(None));
        assert_eq!(tenant("bearer beta"), Some(Some("shop")));
        for header in
            ["", "alpha", "Bearer ", "Bearer alph", "Bearer alphaa", "Basic alpha", "Bearer shop", "Bearer #"]
        {
            assert_eq!(tenant(header), None, "{header}");
        }
    }

    #[test]
    fn an_error_names_the_line_and_not_the_secret() {
        for text in ["a\nhunter2 b c", "a\nhunter2,shop", "a\nhunter2:shop", "hunter2\nhunter2 shop"] {
            let error = Tokens::parse(text).err().unwrap().to_string();
            assert!(error.starts_with("line 2") && !error.contains("hunter2"), "{error}");
        }
    }
}
