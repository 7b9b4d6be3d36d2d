//! The uses of the image in a kustomize source: those that its files show, and those that its render does.

use tagwright_guest::Code;
use tagwright_guest::Problem;
use tagwright_guest::writer::rendering::{self, ImageUse, Trial};
use tagwright_layers::kustomize::{CLAIM, Claims, Usage};

use super::{Kustomize, deployment};
use crate::application::source::Kind;

impl Kustomize<'_> {
    /// Tells the host how Argo CD builds the source, so that it proves each write.
    pub(in crate::application) fn declare(&self) -> Option<&rendering::Source> {
        let folder = self.source.folder.as_ref()?;
        if !self.is_declarable() {
            return None;
        }
        Some(self.declared.get_or_init(|| {
            let source = deployment::of(self.scope, self.source, folder);
            rendering::declare(source.clone());
            self.build.narrow(self.scope.rule, &source.name);
            source
        }))
    }

    /// False for a plugin, a package, and a target that the source does not visibly read.
    pub(super) fn is_declarable(&self) -> bool {
        self.kind == Kind::Kustomize && self.source.folder.as_ref() == Some(&self.top)
    }

    /// None: it is not declared.
    fn render(&self) -> Option<&Result<Vec<ImageUse>, Problem>> {
        let source = self.declare()?;
        Some(
            self.rendered
                .get_or_init(|| rendering::render(Trial::of(&source.name)).map(|output| output.uses)),
        )
    }

    /// This alias's usages, as far as a render can tell.
    fn witnessed(&self) -> Vec<Usage> {
        let Some(Ok(uses)) = self.render() else { return self.build.covered(self.scope.rule) };
        let by_keys = || self.chart_keys.as_ref()?.witnessed(self.declare()?, &self.build, uses);
        by_keys().unwrap_or_else(|| self.build.witnessed(self.scope.rule, uses))
    }

    /// The same without a render, if the files and the status agree.
    pub(super) fn own(&self) -> Vec<Usage> {
        let (running, image) = (&self.scope.running, self.scope.image);
        let covered = self.build.covered(self.scope.rule);
        let tags: Vec<_> = covered.iter().map(|usage| usage.version().tag).collect();
        let all_run = tags.iter().all(|tag| tag.as_ref().is_some_and(|tag| running.shows(image, tag)));
        let no_other_runs =
            running.references().all(|it| !image.is(it.name) || tags.contains(&it.version().tag));
        if !covered.is_empty() && all_run && no_other_runs && self.scope.may_skip_render() {
            covered
        } else {
            self.witnessed()
        }
    }

    /// Whether there may be uses that neither the files nor a render show.
    pub(super) fn may_hide_uses(&self) -> bool {
        self.build.is_partial && !matches!(self.render(), Some(Ok(_)))
    }

    /// The usages found, or else those that the rule's settings name out of sight.
    pub(super) fn or_claimed(&self, found: Vec<Usage>) -> Result<Vec<Usage>, Problem> {
        if !found.is_empty() {
            return Ok(found);
        }
        let configured = match &self.chart_keys {
            Some(keys) if self.may_hide_uses() => Some(keys.configured()),
            _ => None,
        };
        if let Some(configured) = configured.filter(|usages| !usages.is_empty()) {
            return Ok(configured);
        }
        let (claims, name, label) = (Claims(self.scope.rule), self.likely_name(), self.source.label());
        let problem = |message: String| Problem::new(Code::ImageNotFound, message).at(&self.source.spec.at);
        let claim = self.scope.annotation(CLAIM, "NAME");
        Err(if let Some(rival) = self.rival() {
            problem(format!("source {label} renames {name} to {}", rival.name()))
                .help(format!("list {} as the image", rival.name()))
        } else if claims.own().is_none() && claims.is_others(name) {
            problem(format!("another alias claims the kustomize image `{name}`"))
                .help(format!("give this one its own with {claim}"))
        } else if !self.may_hide_uses() {
            problem(format!("no container that source {label} renders uses `{name}` and is left to this alias, so an entry would have no effect"))
                .help(format!("if the manifests call the image something else, add {claim}"))
        } else if claims.own().is_none() {
            let why = self.render().and_then(|render| render.as_ref().err());
            let message = why.map(|why| format!(", and it cannot be rendered: {}", why.message));
            let help = why.filter(|why| !why.help.is_empty()).map(|why| format!("{}; or ", why.help));
            problem(format!(
                "no readable file shows that source {label} uses {name}{}",
                message.unwrap_or_default()
            ))
            .help(format!(
                "{}say what its manifests call the image, as in {}",
                help.unwrap_or_default(),
                self.scope.annotation(CLAIM, name)
            ))
        } else {
            return Ok(vec![Usage::unseen(name)]);
        })
    }

    /// The name that the entry for this image gives another.
    pub(super) fn rival(&self) -> Option<&Usage> {
        let is_rival = |usage: &&Usage| {
            let mut entries = usage.setters.iter().filter_map(|setter| setter.entry());
            entries.any(|entry| !entry.new_name.is_empty())
                && usage.was_called(self.likely_name())
                && !self.scope.image.is(usage.name())
        };
        self.build.usages.iter().find(is_rival)
    }

    /// An entry applies only to a name spelled exactly alike, and pods show how that is.
    fn likely_name(&self) -> &str {
        let running = self.scope.running.reference(self.scope.image).map(|reference| reference.name);
        Claims(self.scope.rule).own().or(running).unwrap_or(self.scope.image.written)
    }
}
