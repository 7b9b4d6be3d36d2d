//! The codes of diagnostics. `tagwright explain CODE` says what each means, and how to fix it.

use std::fmt;

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        /// A code that the host or a built-in policy raises.
        ///
        /// Problems and plans hold codes as text, since your policies and providers may have their own. A
        /// `Code` turns into that text, and compares with it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Code {
            /// Every code, in the order of their names.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// As plans spell it.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    AmbiguousOrder = "ambiguous-order",
    AmbiguousSource = "ambiguous-source",
    AnnotationsHidden = "annotations-hidden",
    AwaitingApproval = "awaiting-approval",
    CacheRebuilt = "cache-rebuilt",
    CacheUnavailable = "cache-unavailable",
    CommitFailed = "commit-failed",
    ConflictingUpdates = "conflicting-updates",
    CredentialDenied = "credential-denied",
    Declined = "declined",
    DigestMismatch = "digest-mismatch",
    DroppedValue = "dropped-value",
    ForgeRateLimited = "forge-rate-limited",
    FragileIgnoreRule = "fragile-ignore-rule",
    GitCredentials = "git-credentials",
    GroupIncomplete = "group-incomplete",
    ImageNotFound = "image-not-found",
    ImageNotUsed = "image-not-used",
    InvalidApplicationset = "invalid-applicationset",
    InvalidCredential = "invalid-credential",
    InvalidDigest = "invalid-digest",
    InvalidRepository = "invalid-repository",
    InvalidRule = "invalid-rule",
    InvalidSource = "invalid-source",
    ListReplaced = "list-replaced",
    LoginUnavailable = "login-unavailable",
    ManagedByParent = "managed-by-parent",
    MaxChanges = "max-changes",
    MisplacedSetting = "misplaced-setting",
    MissingDetails = "missing-details",
    MissingRepository = "missing-repository",
    MissingValuesFile = "missing-values-file",
    NoCandidate = "no-candidate",
    NotAutomated = "not-automated",
    NotDeployed = "not-deployed",
    NotListed = "not-listed",
    NotPromoted = "not-promoted",
    NotRead = "not-read",
    OutsideRepository = "outside-repository",
    OutsideResourceList = "outside-resource-list",
    OutsideWindow = "outside-window",
    OverrideHidesSpec = "override-hides-spec",
    OwnedByApplicationset = "owned-by-applicationset",
    PatchConflict = "patch-conflict",
    PatchFailed = "patch-failed",
    Paused = "paused",
    Pending = "pending",
    PlatformsIgnored = "platforms-ignored",
    PolicyBackoff = "policy-backoff",
    PolicyDenied = "policy-denied",
    PolicyFuel = "policy-fuel",
    PolicyInvalid = "policy-invalid",
    PolicyLoading = "policy-loading",
    PolicyMemory = "policy-memory",
    PolicyNotFound = "policy-not-found",
    PolicyOutput = "policy-output",
    PolicyTimeout = "policy-timeout",
    PolicyTrap = "policy-trap",
    PolicyUnpinned = "policy-unpinned",
    PullRequestClosed = "pull-request-closed",
    PullRequestFailed = "pull-request-failed",
    PushFailed = "push-failed",
    PushRejected = "push-rejected",
    RateLimited = "rate-limited",
    RegistryBadAnswer = "registry-bad-answer",
    RegistryError = "registry-error",
    RegistryTimeout = "registry-timeout",
    RegistryTls = "registry-tls",
    RegistryTooLarge = "registry-too-large",
    RegistryUnauthorized = "registry-unauthorized",
    RegistryUnreachable = "registry-unreachable",
    RegistryUnsafe = "registry-unsafe",
    RenderBroken = "render-broken",
    RenderError = "render-error",
    RenderLimit = "render-limit",
    RenderUnavailable = "render-unavailable",
    RepositoryError = "repository-error",
    RepositoryNotFound = "repository-not-found",
    RolledBack = "rolled-back",
    RollingsyncStall = "rollingsync-stall",
    RolloutHalted = "rollout-halted",
    RolloutOrder = "rollout-order",
    RuleUnused = "rule-unused",
    SecretUnavailable = "secret-unavailable",
    Shadowed = "shadowed",
    SharedAnchor = "shared-anchor",
    SharedParameter = "shared-parameter",
    SignatureMissing = "signature-missing",
    SplitWrite = "split-write",
    StaleLock = "stale-lock",
    StateDamaged = "state-damaged",
    StateTooNew = "state-too-new",
    StateUnavailable = "state-unavailable",
    StrayTag = "stray-tag",
    TagGone = "tag-gone",
    TagMoved = "tag-moved",
    TargetIgnored = "target-ignored",
    TargetNotRead = "target-not-read",
    TooYoung = "too-young",
    TransitiveCopy = "transitive-copy",
    Unanswered = "unanswered",
    UndefinedKey = "undefined-key",
    UnknownAlias = "unknown-alias",
    UnknownOption = "unknown-option",
    UnknownPolicy = "unknown-policy",
    UnknownSetting = "unknown-setting",
    UnquotedNumber = "unquoted-number",
    UnquotedPlaceholder = "unquoted-placeholder",
    UnreadableValues = "unreadable-values",
    UnresolvedPlaceholder = "unresolved-placeholder",
    UnsafeChart = "unsafe-chart",
    UnsupportedGenerator = "unsupported-generator",
    UnsupportedSetting = "unsupported-setting",
    UnsupportedTemplate = "unsupported-template",
    UntraceableValue = "untraceable-value",
    Unverified = "unverified",
    Unwritable = "unwritable",
    UnwrittenKey = "unwritten-key",
    VersionLabelDrift = "version-label-drift",
    VersionRange = "version-range",
    WouldChangeVariant = "would-change-variant",
    WouldDowngrade = "would-downgrade",
    WriteFailed = "write-failed",
}

impl Code {
    /// The code with this name, if it is one of ours.
    pub fn of(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name() == name)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl From<Code> for String {
    fn from(code: Code) -> Self {
        code.name().to_owned()
    }
}

impl PartialEq<Code> for String {
    fn eq(&self, code: &Code) -> bool {
        self == code.name()
    }
}

/// Whether a name may be that of a code, a policy or a grant.
pub fn is_kebab_case(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}
