//! A resource that its overlays deploy in several ways, each of which must take the write.

use tagwright_syntax::Code;

use crate::Status;
use crate::context::Context;
use crate::documents::{Variant, View};
use crate::problem::{Halt, Problem, Stop, all};
use crate::rendering::Source;
use crate::run::job::Job;
use crate::sandbox::{Declared, Place, Target};

/// What a job's writer says of one variant. `unedited` is what it declared there before any edit.
pub(super) fn declared(
    context: &Context,
    view: &View,
    job: &Job,
    unedited: &[Source],
) -> Result<Declared, Halt> {
    let Some(writer) = &job.writer else { return Ok(Declared::default()) };
    writer.declare(context, view, Target { sources: unedited, ..job.target(&job.origin.subject) })
}

/// A variant's sources, and why they cannot be rendered.
type Checked = (Vec<Source>, Option<Stop>);

/// The sources of each variant. One that cannot be rendered must have the job's own places.
pub(super) fn sources(context: &Context, original: &View, job: &Job) -> Result<Vec<Checked>, Halt> {
    all(of(original, job).iter().enumerate().map(|(index, variant)| {
        let view = original.in_variant(job.origin.input, index);
        let Declared { sources, places } = declared(context, &view, job, &[])?;
        let why = match all(sources.iter().map(|source| super::render(context, source, &view))) {
            Ok(renders) if !renders.is_empty() => return Ok((sources, None)),
            Ok(_) => Problem::new(
                Code::RenderUnavailable,
                format!("{} names no source that this run can read", variant.root),
            )
            .refused(),
            Err(Halt::Stop(why)) if why.status == Status::Refused => why,
            Err(halt) => return Err(halt),
        };
        let locations = |places: &[Place]| places.iter().map(|it| it.location.clone()).collect::<Vec<_>>();
        if places.is_some_and(|places| locations(&places) == locations(job.places())) {
            return Ok((sources, Some(why)));
        }
        let message = format!(
            "as {} deploys {}, it cannot be rendered and does not take {} from the same place",
            variant.root, job.origin.id, job.rule.image.name
        );
        let help =
            "remove what that overlay sets for the image, or mark each overlay's tag with a setter comment";
        let at = job.places().first().and_then(|place| place.location.clone());
        Err(Problem::new(Code::ConflictingUpdates, message).help(help).at(at).refused().into())
    }))
}

/// The variants of a job's resource. There are none for a setter comment, which concerns only its own line,
/// or for a generated subject, which no overlay lists.
pub(super) fn of<'a>(original: &'a View, job: &Job) -> &'a [Variant] {
    let has_any = job.rule.marks.is_empty() && job.origin.subject.metadata.is_none();
    original.library.resource(job.origin.input).filter(|_| has_any).map_or(&[], |it| &it.patched.variants)
}
