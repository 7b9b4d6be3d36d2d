//! The rule resources of a run, and the drafts that all dialects together give a subject.

use std::collections::HashMap;

use tagwright_syntax::Code;
use tagwright_syntax::settings::{Key, Owner};
use tagwright_yaml::{Document, Fragment};

use super::annotations::Annotations;
use super::field::Field;
use super::flux::{self, Flux, Reach};
use super::help::Dialect;
use super::image_rule::{self, ImageRule};
use super::image_updater::{self, ImageUpdater};
use super::name_pattern::last_part;
use super::scope::Scope;
use super::{Draft, Patterns, annotations, keel};
use crate::documents::{Build, Library, Location, Metadata, Resource, SETTER, Source};
use crate::grants::Tenant;
use crate::problem::{Blame, Finding, Problem};
use crate::sandbox::Dependency;
use crate::{Options, ResourceId};

const KINDS: [&str; 5] =
    [image_updater::KIND, image_rule::KIND, flux::POLICY, flux::REPOSITORY, flux::AUTOMATION];

#[derive(Default)]
pub(crate) struct Rulebook {
    pub(crate) patterns: Patterns,
    updaters: Vec<(ImageUpdater, Scope)>,
    rules: Vec<(ImageRule, Scope)>,
    flux: Flux,
    layers: keel::values::Layers,
    /// By input.
    remarks: HashMap<u32, Remarks>,
}

/// What is amiss in a rule resource.
#[derive(Default)]
pub(crate) struct Remarks {
    pub(crate) findings: Vec<Finding>,
    /// Images that are refused on the rule resource itself, since it is not known what they are for.
    pub(crate) refused: Vec<Draft>,
}

/// A subject, as the dialects see it.
pub(crate) struct Candidate<'a> {
    pub(crate) metadata: &'a Metadata,
    /// That of the input which it is, or is generated from.
    pub(crate) input: &'a Metadata,
    pub(crate) root: &'a Location,
    /// The document that holds it. None: it is generated.
    pub(crate) document: Option<Document>,
    /// Those of that input.
    pub(crate) builds: &'a [Build],
    /// The input that generates it.
    pub(crate) generator: Option<&'a Resource>,
    /// The names and references of its containers, if its writer was asked for them.
    pub(crate) images: &'a [(String, String)],
    /// What it sets, if its writer was asked.
    pub(crate) dependencies: &'a [Dependency],
    /// None: the operator.
    pub(crate) tenant: Option<&'a Tenant>,
    /// Whether a writer claims the input's kind by name.
    pub(crate) has_own_writer: bool,
    /// False for a template, whose keys may still hold placeholders.
    pub(crate) is_rendered: bool,
}

/// Whether a text seems to configure images, in any dialect.
pub(crate) fn mentioned_in(text: &str) -> bool {
    annotations::mentioned_in(text)
        || [SETTER, flux::GROUP].iter().chain(&keel::POLICY_KEYS).any(|word| text.contains(word))
}

fn kind_of(resource: &Resource) -> Option<&'static str> {
    let id = &resource.metadata.id;
    KINDS.into_iter().find(|kind| kind.ends_with(&id.kind) && *kind == id.group_kind())
}

impl Rulebook {
    pub(crate) fn read(library: &Library) -> Self {
        let mut book = Self { layers: keel::values::Layers::of(library), ..Self::default() };
        for (input, resource) in library.resources().filter(|(_, it)| !library.is_automated(it)) {
            let id = &resource.metadata.id;
            let is_source = || (id.group_kind() == flux::SOURCE).then_some(flux::SOURCE);
            let Some(kind) = kind_of(resource).or_else(is_source) else { continue };
            let location = resource.location.descend("/spec");
            let document = library.document(resource).map(|stored| resource.deployed(stored, None));
            let value = document.and_then(|document| document.get(&location.pointer, &[]).ok()?);
            let value = value.map(Fragment::with_source_text).unwrap_or_default();
            let (spec, remarks) =
                (Field { value: &value, location, name: "spec" }, book.remarks.entry(input).or_default());
            let scope = || Scope::of(library, input, resource);
            let doubt = resource.patched.doubt.as_ref().map(|doubt| &doubt.stop);
            match kind {
                image_updater::KIND => book.updaters.push((ImageUpdater::read(id, &spec, remarks), scope())),
                image_rule::KIND => book.rules.push((ImageRule::read(id, &spec, remarks), scope())),
                _ => book.flux.add(kind, resource, &spec, doubt),
            }
        }
        book.flux.read_automations(library);
        book
    }

    pub(crate) fn is_rule(resource: &Resource) -> bool {
        kind_of(resource).is_some()
    }

    /// Whether a resource has a rule that lists no images, so that its writer must.
    pub(crate) fn needs_images(resource: &Resource) -> bool {
        keel::applies_to(resource)
    }

    pub(crate) fn remarks(&self, input: u32) -> Option<&Remarks> {
        self.remarks.get(&input)
    }

    /// The drafts for a subject's images, but for those of setter comments, and the items of its chart list.
    pub(crate) fn drafts(
        &self,
        resource: &Resource,
        candidate: &Candidate<'_>,
        options: &Options,
        findings: &mut Vec<Finding>,
    ) -> (Vec<Draft>, Vec<Draft>) {
        let annotations = Annotations::of(candidate.metadata, candidate.root, candidate.generator);
        let mut others = keel::values::drafts(candidate, &self.layers, findings);
        if keel::applies_to(resource) {
            others.extend(keel::drafts(candidate, &self.patterns, findings));
        }
        let of_keel = others.len();
        for (rule, scope) in self.rules.iter().filter(|(_, scope)| scope.includes(candidate, options)) {
            others.extend(rule.drafts(candidate).into_iter().map(|it| scope.checked(it, candidate, options)));
        }
        if resource.is_copy() {
            return (others, Vec::new());
        }
        let named = others.iter().map(|draft| draft.alias.clone()).chain(flux::aliases(resource));
        let named: Vec<_> =
            named.chain(candidate.dependencies.iter().map(|it| last_part(&it.name).to_owned())).collect();
        let (listed, aliases) =
            (annotations.drafts(&named, candidate.dependencies), annotations.aliases(&named));
        let charts = annotations.chart_drafts(&named, candidate.dependencies);
        // Beside an image list, the settings are for that list, and a rule resource has its own.
        for (index, draft) in
            others.iter_mut().enumerate().filter(|it| it.0 < of_keel || !annotations.has_list())
        {
            annotations.add_to(draft, &aliases, annotations.has_list() || index >= of_keel);
        }
        let mut amiss = annotations.warnings(&aliases, &[&listed[..], &others, &charts].concat());
        amiss.retain(|_| candidate.is_rendered);
        let mut drafts = self.annotated_or_claimed(candidate, (listed, amiss), options, findings);
        drafts.extend(others);
        (drafts, charts)
    }

    /// The drafts of the setter comments in an input, which is in `file`.
    pub(crate) fn marked(
        &self,
        resource: &Resource,
        file: &Source,
        reach: Reach<'_>,
        findings: &mut Vec<Finding>,
    ) -> Vec<Draft> {
        self.flux.drafts(resource, file, reach, findings)
    }

    /// Where the files are that the one automation of the run covers.
    pub(crate) fn followed(&self) -> Result<flux::Followed, Problem> {
        self.flux.followed()
    }

    /// The rule resources that applied to nothing. It holds once every subject has been asked about.
    pub(crate) fn unused(&self) -> Vec<Finding> {
        let of_updaters = self.updaters.iter().flat_map(|(updater, _)| updater.unused());
        of_updaters
            .chain(self.rules.iter().flat_map(|(rule, _)| rule.unused()))
            .chain(self.flux.unused())
            .collect()
    }

    /// What the `ImageUpdater`s that match say, or else the annotations.
    fn annotated_or_claimed(
        &self,
        candidate: &Candidate<'_>,
        (annotated, mut amiss): (Vec<Draft>, Vec<Finding>),
        options: &Options,
        findings: &mut Vec<Finding>,
    ) -> Vec<Draft> {
        let is_application = !self.updaters.is_empty() && candidate.is_application();
        let (mut drafts, mut claimant, mut has_annotated) = (Vec::new(), None, false);
        for (updater, scope) in
            self.updaters.iter().filter(|(_, scope)| is_application && scope.includes(candidate, options))
        {
            let Some(mut claim) = updater.claim(candidate.metadata, &annotated) else { continue };
            claimant.get_or_insert(&updater.id);
            // The same annotations need not be followed twice, unless this resource asks for more of them.
            let adds =
                |draft: &Draft| draft.fault.is_some() || draft.setting(Key::VerifyKey.name()).is_some();
            claim.drafts.retain(|draft| !(has_annotated && claim.uses_annotations) || adds(draft));
            has_annotated |= claim.uses_annotations;
            drafts.extend(claim.drafts.into_iter().map(|draft| scope.checked(draft, candidate, options)));
        }
        if claimant.is_some() {
            add_gates(candidate, &mut drafts, &mut amiss);
        }
        match (claimant, annotated.first()) {
            (Some(updater), Some(hidden)) if !has_annotated => {
                let message = format!("{updater} hides the annotations of {}", candidate.metadata.id);
                let help = "remove them, or give it an entry with `useAnnotations: true`";
                findings.push(
                    Problem::new(Code::AnnotationsHidden, message)
                        .help(help)
                        .at(hidden.origin.clone())
                        .note(),
                );
            }
            _ => findings.append(&mut amiss),
        }
        if claimant.is_some() { drafts } else { annotated }
    }
}

/// An `ImageUpdater` has no field for most gates, so it does not hide their annotations. Those are then not `amiss`.
fn add_gates(candidate: &Candidate<'_>, drafts: &mut [Draft], amiss: &mut Vec<Finding>) {
    let is_gate = |key: Key| key.definition().owner == Owner::Gate;
    let gates = Annotations::of(candidate.metadata, candidate.root, candidate.generator).only(is_gate);
    let aliases = gates.aliases(&Vec::from_iter(drafts.iter().map(|it| it.alias.clone())));
    for draft in drafts.iter_mut().filter(|it| it.dialect == Dialect::ImageUpdater && gates.has_any(is_gate))
    {
        gates.add_to(draft, &aliases, false);
        let is_read = |at: &Location| draft.settings.iter().any(|it| it.origin.as_ref() == Some(at));
        amiss.retain(|it| !matches!(&it.problem.blame, Blame::At(at) if is_read(at)));
    }
}

impl Candidate<'_> {
    pub(super) fn is_application(&self) -> bool {
        self.metadata.id.group_kind() == image_updater::APPLICATION
    }
}

impl Remarks {
    /// The items of a list that a rule resource cannot do without.
    pub(super) fn filled<'a>(&mut self, rule: &ResourceId, list: &Field<'a>, help: &str) -> Vec<Field<'a>> {
        let filled =
            |items: Vec<_>| if items.is_empty() { Err(list.invalid("is empty", help)) } else { Ok(items) };
        list.items().and_then(filled).unwrap_or_else(|problem| {
            self.add_refused(rule, Vec::new(), problem);
            Vec::new()
        })
    }

    /// Refuses the `images`, each of which has its name in the field `name`.
    pub(super) fn refuse(
        &mut self,
        rule: &ResourceId,
        images: &Field<'_>,
        name: &'static str,
        problem: Problem,
    ) {
        let drafts =
            images.items().unwrap_or_default().iter().map(|image| Draft::of_entry(image, name)).collect();
        self.add_refused(rule, drafts, problem);
    }

    fn add_refused(&mut self, rule: &ResourceId, mut drafts: Vec<Draft>, problem: Problem) {
        if drafts.is_empty() {
            drafts.push(Draft::new(&rule.name, "", None));
        }
        let fault = Some(problem.refused());
        let refuse = |draft| Draft { fault: fault.clone(), resource: Some(rule.clone()), ..draft };
        self.refused.extend(drafts.into_iter().map(refuse));
    }
}
