//! The one table of settings. The engine reads rules by it, and the JSON Schema, the CRD and the
//! reference are generated from it: see CONTRIBUTING.md.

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
    /// A sentence or two, without the last full stop.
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
        "Names the strategy that orders the tags. The default is `auto`",
    Constraint("constraint", Text, Strategy):
        "Limits the versions, in place of the text after `:` in the image list",
    AllowTags("allow-tags", Text, Choice):
        "Admits only the tags that match `regexp:PATTERN`. The default is `any`",
    IgnoreTags("ignore-tags", List, Choice):
        "Leaves out the tags that match any of these globs",
    Extract("extract", Text, Choice):
        "Orders the tags by a group of the `allow-tags` pattern, such as `$1`",
    AllowDowngrade("allow-downgrade", Switch, Choice):
        "Takes the best tag even if it is lower than the current one",
    PinDigest("pin-digest", Switch, Choice):
        "Writes `tag@digest`, and keeps the digest current",
    RequirePlatforms("require-platforms", List, Choice):
        "Takes only images that have every listed `os/arch[/variant]`",
    Platforms("platforms", List, Choice):
        "Takes only images that have any listed platform, under `newest-build` and `digest`",
    MinAge("min-age", Text, Choice):
        "Takes only images that are this old, such as `90m`, `72h`, `3d` or `2w`",
    Group("group", Text, Choice):
        "Gives all images of this group the best tag that they share",
    Paused("paused", Switch, Choice):
        "Stops all updates of the image",
    PullSecret("pull-secret", Text, Choice):
        "Names the registry login, such as `pullsecret:NAMESPACE/NAME`",
    Window("window", Phrases, Gate):
        "Updates only at these times, such as `Mon-Thu 09:00-16:00 Europe/Berlin`",
    Freeze("freeze", Phrases, Gate):
        "Updates nothing on these days, such as `2026-12-20..2027-01-03`",
    After("after", Text, Gate):
        "Takes only the version that is healthy in this Application or workload, named as `[NAMESPACE/]NAME`",
    Soak("soak", Text, Gate):
        "Says how long the version must have been healthy in the stage of `after`, such as `24h`",
    IgnoreSteps("ignore-steps", Switch, Gate):
        "Updates without waiting for the earlier steps of a RollingSync",
    Approved("approved", Text, Gate):
        "Takes only this tag or `TAG@DIGEST`. With `none`, it takes nothing",
    Where("where", Text, Gate):
        "Takes only the tags that this CEL expression accepts",
    VerifyKey("verify.key", Text, Gate):
        "Takes only what cosign signed with this public key, given as PEM or `secret:NAMESPACE/NAME#FIELD`",
    VerifyIdentity("verify.identity", Text, Gate):
        "Takes only what this identity signed without a key, given in full or as `regexp:PATTERN`",
    VerifyIssuer("verify.issuer", Text, Gate):
        "Names the OIDC issuer of `verify.identity`",
    VerifyAttestation("verify.attestation", Paths, Gate):
        "Requires signed attestations of these types, such as `vuln`, in place of a signature",
    Gates("gates", List, Gate):
        "Names gates of your own that a version must pass",
    WriteBackMethod("write-back-method", Text, Delivery):
        "Says whether to edit the Application (`argocd`, the default) or the repository that it reads (`git`)",
    WriteBackTarget("write-back-target", Text, Writer):
        "Says which file the `git` method edits: `origin`, `helmvalues[:FILE]` or `kustomization[:DIR]`",
    GitRepository("git-repository", Text, Delivery):
        "Names the repository to write, if it is not the source's",
    GitBranch("git-branch", Text, Delivery):
        "Names the base branch and the branch to push, as `BASE`, `BASE:PUSH` or `:PUSH`",
    PullRequest("pull-request", OneOf(&["auto", "github", "gitlab", "gitea", "forgejo"]), Delivery):
        "Delivers the update only as a pull request, on `github`, `gitlab`, `gitea` or `forgejo`. `auto` detects the forge",
    PullRequestLabels("pull-request-labels", List, Delivery):
        "Adds these labels to the pull request",
    Automerge("automerge", List, Delivery):
        "Has the forge merge the pull request once its checks pass, for `patch`, `minor` or `digest` updates",
    DriveRollout("drive-rollout", Switch, Delivery):
        "Has the controller start the syncs that RollingSync would not start",
    Indirect("indirect", Switch, Writer):
        "Says that the write reaches Argo CD by another way, so `target-not-read` only warns",
    Shared("shared", Switch, Writer):
        "Lets images and resources that have no rule follow this image's value",
    Source("source", TextOrNumber, Writer):
        "Picks the Application's source by its `name`, `chart`, `path` or index",
    HelmImageName("helm.image-name", Text, Writer):
        "Names the Helm key of the image's name. By default tagwright finds it",
    HelmImageTag("helm.image-tag", Text, Writer):
        "Names the Helm key of the tag. By default tagwright finds it",
    HelmImageDigest("helm.image-digest", Text, Writer):
        "Names the Helm key of the digest. By default tagwright finds it",
    HelmImageSpec("helm.image-spec", Text, Writer):
        "Names the Helm key that holds the whole image reference",
    KustomizeImageName("kustomize.image-name", Text, Writer):
        "Says what the manifests call the image, if kustomize renames it",
    PluginImageName("plugin.image-name", Text, Writer):
        "Names the plugin's variable for the image's name",
    PluginImageTag("plugin.image-tag", Text, Writer):
        "Names the plugin's variable for the tag",
    PluginImageSpec("plugin.image-spec", Text, Writer):
        "Names the plugin's variable for the whole image reference",
    ForceUpdate("force-update", Switch, Writer):
        "Writes even if nothing shows that the image is used, or if a chart does not render as it is",
    Path("path", Paths, Writer):
        "Names the fields in which any resource keeps a whole image reference",
    Container("container", Text, Writer):
        "Updates only this container of a workload. `init:NAME` names an init container",
    AlsoSet("also-set", List, Writer):
        "Gives the new tag to these keys too",
    SyncVersionLabel("sync-version-label", Switch, Writer):
        "Sets version labels even if they did not show the old tag",
    Writer("writer", Text, Writer):
        "Names the writer. The default is the first for the resource's kind that does not decline",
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
