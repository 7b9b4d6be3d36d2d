//! Configured keys that stay unwritten, because another source names the image.

use tagwright_guest::Code;
use tagwright_guest::{Problem, host};

use super::scope::Scope;
use super::tool::{ConfiguredKey, Tool};

pub(super) fn warn<'a>(scope: &Scope, tools: &[Box<dyn Tool + 'a>], chosen: &[&(dyn Tool + 'a)]) {
    let is_left = |tool: &&dyn Tool| chosen.iter().all(|it| it.source().index != tool.source().index);
    let left: Vec<_> = tools.iter().map(Box::as_ref).filter(is_left).collect();
    let Some(winner) = chosen.iter().find(|tool| !left.is_empty() && tool.survey().names_image) else {
        return;
    };
    let written: Vec<_> = chosen.iter().flat_map(|tool| tool.configured_keys()).collect();
    for tool in left {
        let (source, image) = (tool.source(), scope.image.written);
        for ConfiguredKey { name, .. } in tool.configured_keys().iter().filter(|key| is_missed(key, &written))
        {
            let message = format!(
                "`{name}` of source {} is not written, because only source {} names {image}",
                source.label(),
                winner.source().label()
            );
            let help = format!(
                "if both run it, list the image under a second alias and give each alias its `source`; if not, add {}",
                scope.annotation("source", &winner.source().label())
            );
            host::warn(Problem::new(Code::UnwrittenKey, message).help(help).at(&source.spec.at));
        }
    }
}

/// Whether an unwritten key is worth reporting. Charts share key names, so a key that was written in a chosen
/// source counts only if this source defines it and the chosen one does not.
fn is_missed(key: &ConfiguredKey, written: &[ConfiguredKey]) -> bool {
    written.iter().filter(|it| it.name == key.name).all(|it| key.is_defined && !it.is_defined)
}
