//! The one table of settings. The engine reads rules by it, and the JSON Schema, the CRD and the tables of
//! `docs/settings.md` are generated from it: see CONTRIBUTING.md.

/// What a setting holds. An annotation gives each as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// `"true"` or `"false"`.
    Switch,
    /// Any text, or one that its owner parses.
    Text,
    /// Text, which a rule resource may give as a number.
    TextOrNumber,
    /// One of these words.
    OneOf(&'static [&'static str]),
    /// Values between commas, which a rule resource gives as a list.
    List,
    /// Like a list, but text in the schema.
    Paths,
    /// Values between semicolons, which a file may also give as a list.
    Phrases,
}

/// Who acts on a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The strategy, as it ranks tags.
    Strategy,
    /// The engine, as it takes one of them.
    Choice,
    /// A gate, which the setting switches on.
    Gate,
    /// The writer, or the engine as it checks a write.
    Writer,
    /// Whoever delivers the plan.
    Delivery,
    /// The engine sets it for policies to read. No user can.
    Host,
}

/// A row of the table.
#[derive(Clone, Copy, Debug)]
pub struct Definition {
    /// As in an annotation, without prefix or alias.
    pub name: &'static str,
    /// What it holds.
    pub holds: Type,
    /// Who acts on it.
    pub owner: Owner,
    /// In Markdown, with links from `docs/`.
    pub summary: &'static str,
}

macro_rules! settings {
    ($($variant:ident($name:literal, $holds:expr, $owner:ident): $summary:literal,)*) => {
        /// A setting, other than an `option.NAME`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Key {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Key {
            const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its row of the table.
            pub const fn definition(self) -> Definition {
                use Type::{List, OneOf, Paths, Phrases, Switch, Text, TextOrNumber};
                match self {
                    $(Self::$variant => {
                        Definition { name: $name, holds: $holds, owner: Owner::$owner, summary: $summary }
                    })*
                }
            }
        }
    };
}

settings! {
    UpdateStrategy("update-strategy", Text, Strategy):
        "The strategy's name. Default: `auto`. `name` is `alphabetical`, and `latest` is `newest-build`",
    Constraint("constraint", Text, Strategy):
        "In place of the text after `:` in the image",
    AllowTags("allow-tags", Text, Choice):
        "`any`, or `regexp:PATTERN` in Go's syntax without `\\p` classes, unanchored. Old name: `tag-match`",
    IgnoreTags("ignore-tags", List, Choice):
        "Globs against the whole tag. They beat `allow-tags`",
    Extract("extract", Text, Choice):
        "Order by this template over the groups of `allow-tags` (`$1`, `$name`, `${name}`). The whole tag is written",
    AllowDowngrade("allow-downgrade", Switch, Choice):
        "Take the best tag even if it is lower than the current one",
    PinDigest("pin-digest", Switch, Choice):
        "Write `tag@digest`, and keep the digest current",
    RequirePlatforms("require-platforms", List, Choice):
        "Every listed `os/arch[/variant]` must exist. A variant counts only if you state it, and the image must then state it too",
    Platforms("platforms", List, Choice):
        "Any listed platform will do. As in Image Updater, of the built-in strategies only `newest-build` and `digest` heed it",
    MinAge("min-age", Text, Choice):
        "Take only images this old: `90m`, `72h`, `3d`, `2w`",
    Group("group", Text, Choice):
        "Images of one resource with the same group take the best tag that all of them have. In `tagwright.yaml`, a group spans resources",
    Paused("paused", Switch, Choice):
        "Change nothing",
    PullSecret("pull-secret", Text, Choice):
        "The [login](registries.md) for this image, such as `pullsecret:NAMESPACE/NAME` or `secret:NAMESPACE/NAME#FIELD`",
    Window("window", Phrases, Gate):
        "Change only at these [times](gates.md#windows-and-freezes): `Mon-Thu 09:00-16:00 Europe/Berlin`",
    Freeze("freeze", Phrases, Gate):
        "Change nothing on these days: `2026-12-20..2027-01-03`",
    After("after", Text, Gate):
        "Take only what this Application or workload [runs in health](gates.md#promotion): `[NAMESPACE/]NAME`",
    Soak("soak", Text, Gate):
        "With `after`, for how long it must have run there: `24h`",
    IgnoreSteps("ignore-steps", Switch, Gate):
        "Do not wait for the earlier steps of a [RollingSync](applicationsets.md#rollingsync)",
    Approved("approved", Text, Gate):
        "Take only this tag, or `TAG@DIGEST`; `none` for none",
    Where("where", Text, Gate):
        "Take only what this [CEL expression](gates.md#expressions) accepts",
    VerifyKey("verify.key", Text, Gate):
        "Take only what cosign [signed](gates.md#signatures) with this public key: PEM, or `secret:NAMESPACE/NAME#FIELD`",
    VerifyIdentity("verify.identity", Text, Gate):
        "Take only what this identity signed without a key: the whole name, or `regexp:PATTERN`",
    VerifyIssuer("verify.issuer", Text, Gate):
        "The OIDC issuer of that identity",
    VerifyAttestation("verify.attestation", Paths, Gate):
        "Require signed attestations of these types in place of a signature: `vuln`, `slsaprovenance1` or a URI",
    Gates("gates", List, Gate):
        "[Gates of your own](writing-a-policy.md#a-gate), by name",
    WriteBackMethod("write-back-method", Text, Delivery):
        "`argocd` (default) edits the Application. `git`, `git:repocreds` and `git:secret:NAMESPACE/NAME` edit the repository that it reads",
    WriteBackTarget("write-back-target", Text, Writer):
        "Under `git`: `origin`, `helmvalues[:FILE]` or `kustomization[:DIR]`. Default: the override file",
    GitRepository("git-repository", Text, Delivery):
        "The repository of the target, if not the source's",
    GitBranch("git-branch", Text, Delivery):
        "The branch of the target, if not the source's: `BASE`, `BASE:PUSH` or `:PUSH`",
    PullRequest("pull-request", OneOf(&["auto", "github", "gitlab", "gitea", "forgejo"]), Delivery):
        "Deliver only as a pull request: `github`, `gitlab`, `gitea`, `forgejo`, or `auto` to have the forge recognised. A run that opens none refuses the image",
    PullRequestLabels("pull-request-labels", List, Delivery):
        "Labels for that pull request",
    Automerge("automerge", List, Delivery):
        "Have the forge [merge](git.md#automerge) that pull request once its checks pass, for these steps: `patch`, `minor`, `digest`",
    DriveRollout("drive-rollout", Switch, Delivery):
        "Have the controller [start the syncs](operating.md#rollouts) that RollingSync would stall on",
    Indirect("indirect", Switch, Writer):
        "The write reaches Argo CD by another way, so `target-not-read` only warns",
    Shared("shared", Switch, Writer):
        "What has no rule [may follow](places.md#what-has-no-rule) this image's value",
    Source("source", TextOrNumber, Writer):
        "The source to write, by `name`, `chart`, `path` or index",
    HelmImageName("helm.image-name", Text, Writer):
        "The Helm key of the image's name. Default: found in the values",
    HelmImageTag("helm.image-tag", Text, Writer):
        "The Helm key of the tag. Default: found in the values",
    HelmImageDigest("helm.image-digest", Text, Writer):
        "The Helm key of the digest. Default: found in the values",
    HelmImageSpec("helm.image-spec", Text, Writer):
        "The Helm key of a whole reference",
    KustomizeImageName("kustomize.image-name", Text, Writer):
        "The name in the manifests that the image replaces",
    PluginImageName("plugin.image-name", Text, Writer):
        "A plugin's variable for the image's name",
    PluginImageTag("plugin.image-tag", Text, Writer):
        "A plugin's variable for the tag",
    PluginImageSpec("plugin.image-spec", Text, Writer):
        "A plugin's variable for a whole reference",
    ForceUpdate("force-update", Switch, Writer):
        "Write to the configured keys even if nothing shows that the image is used. Update a chart that does not render as it is",
    Path("path", Paths, Writer):
        "Where any resource keeps a whole reference",
    Container("container", Text, Writer):
        "Only this container of a workload; `init:NAME` for an init container",
    AlsoSet("also-set", List, Writer):
        "More keys that take the new tag: Helm keys for a chart, paths otherwise",
    SyncVersionLabel("sync-version-label", Switch, Writer):
        "Set version labels even if they did not show the old tag",
    Writer("writer", Text, Writer):
        "A writer by name. Default: the first for the resource's kind that does not decline",
    ImageAsWritten("image-as-written", Text, Host):
        "The image's name as the user spelled it",
    IsWide("is-wide", Switch, Host):
        "The rule is given to many resources, of which only some may use the image",
    IsSurvey("is-survey", Switch, Host):
        "There is no rule: the writer is asked what a resource reads",
    IsListed("is-listed", Switch, Host): "The places are those that the writer listed, and it is not asked to locate them",
    IsChart("is-chart", Switch, Host): "The rule is about a chart, and not about an image",
    EarlierSteps("earlier-steps", List, Host): "The Applications that a RollingSync syncs before this one",
    Holds("holds", Text, Host): "What an input is that is no resource",
    PatchTarget("patch-target", Text, Host): "The `target` that a kustomization gives a patch, as JSON",
    WantsNames("wants-names", Switch, Host): "The writer is to list the images whose versions are set elsewhere too",
}

impl Key {
    /// Those that users can set, in the order of the table.
    pub fn settable() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied().filter(|key| key.definition().owner != Owner::Host)
    }

    /// The one that users can set by this name.
    pub fn of(name: &str) -> Option<Self> {
        Self::settable().find(|key| key.name() == name)
    }

    /// As in an annotation, without prefix or alias.
    pub const fn name(self) -> &'static str {
        self.definition().name
    }
}

/// The field of an `ImageRule` for the name of a setting: `minAge`, `helm.imageTag`.
pub fn camel_case(name: &str) -> String {
    let mut words = name.split('-');
    let mut field = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        field.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        field.extend(letters);
    }
    field
}
