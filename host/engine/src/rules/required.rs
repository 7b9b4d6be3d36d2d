//! The gates that a grant requires. They run on a rule of their own, which no setting of the tenant's reaches.

use tagwright_facts::Signer;

use super::{Draft, Patterns, Rule, Setting};
use crate::Options;
use crate::problem::Problem;

/// The rule for the same image with only the required settings. None: its tenant has none.
pub(crate) fn required_for(own: &Rule, options: &Options) -> Option<Rule> {
    let settings = &own.tenant.as_ref()?.grant.required;
    (!settings.is_empty()).then(|| {
        let mut rule = read(settings, options).about(own);
        (rule.alias, rule.tenant) = (own.alias.clone(), own.tenant.clone());
        rule
    })
}

/// Finds the mistakes that show without calling a gate.
pub(crate) fn check_required(settings: &[(String, String)]) -> Result<(), Problem> {
    signer_in(settings).map(drop)
}

/// The signer that some `verify.` settings name.
pub(crate) fn signer_in(settings: &[(String, String)]) -> Result<Option<Signer>, Problem> {
    let rule = read(settings, &Options::default());
    rule.fault.map_or(Ok(rule.signer), |fault| Err(*fault.problem))
}

fn read(settings: &[(String, String)], options: &Options) -> Rule {
    let settings = settings.iter().map(|(key, value)| Setting::new(key, value, None)).collect();
    Rule::new(Draft { settings, ..Draft::new("", "required", None) }, &Patterns::default(), options)
}
