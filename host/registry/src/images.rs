//! From a tag to its digest, and from a digest to its details.

use std::collections::VecDeque;

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, StatusCode};
use tagwright_facts::{Answer, Build, Failure};
use tagwright_syntax::Code;
use tagwright_syntax::is_digest;

use crate::http::{MIB, Request, Response};
use crate::manifest::{self, Child, Manifest};
use crate::session::Session;

const LARGEST_MANIFEST: usize = 4 * MIB;
const LARGEST_CONFIG: usize = 8 * MIB;
const MOST_PLATFORMS: usize = 256;
pub(crate) const GONE: &[StatusCode] = &[StatusCode::NOT_FOUND];

/// What a tag names.
#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) digest: String,
    /// If it had to be fetched to learn the digest.
    pub(crate) manifest: Option<Manifest>,
}

/// What is behind a digest.
#[derive(Clone)]
pub(crate) enum Content {
    Image(Build),
    Other,
    Gone,
}

/// One HEAD, unless the registry does not tell digests that way. None if the tag is gone or schema 1.
pub(crate) async fn resolve(session: &Session, tag: &str) -> Answer<Option<Target>> {
    let expected = [StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED, StatusCode::NOT_IMPLEMENTED];
    let response = session.send(&request(session, Method::HEAD, tag).await?, &expected).await?;
    if response.status == StatusCode::NOT_FOUND || is_schema_1(&response) {
        return Ok(None);
    }
    match claimed_digest(&response) {
        Some(digest) if response.status.is_success() => {
            Ok(Some(Target { digest: digest.to_owned(), manifest: None }))
        }
        _ => download(session, tag).await,
    }
}

/// The manifest that a tag or digest names, checked against its digest.
pub(crate) async fn download(session: &Session, reference: &str) -> Answer<Option<Target>> {
    let response = session.send(&request(session, Method::GET, reference).await?, GONE).await?;
    if response.status == StatusCode::NOT_FOUND || is_schema_1(&response) {
        return Ok(None);
    }
    let claimed = Some(reference).filter(|it| is_digest(it)).or(claimed_digest(&response));
    let digest = verified(session, &response.body, claimed)?;
    let manifest = Manifest::parse(&response.body)
        .ok_or_else(|| session.bad_answer(&format!("the manifest of {reference} is cut off or malformed")))?;
    Ok(Some(Target { digest, manifest: Some(manifest) }))
}

pub(crate) async fn content(session: &Session, target: &Target) -> Answer<Content> {
    let manifest = match &target.manifest {
        Some(manifest) => Some(manifest.clone()),
        None => download(session, &target.digest).await?.and_then(|target| target.manifest),
    };
    let mut content = match manifest {
        Some(Manifest::Index { images, annotations }) => {
            let (images, any_gone) = children(session, images).await?;
            let nothing = if any_gone { Content::Gone } else { Content::Other };
            manifest::index(&images, annotations).map_or(nothing, Content::Image)
        }
        manifest => single(session, manifest).await?,
    };
    if let Content::Image(build) = &mut content {
        build.digest.clone_from(&target.digest);
    }
    Ok(content)
}

/// The images of an index, and whether any is gone: a mirror may hold only some platforms.
async fn children(session: &Session, children: Vec<Child>) -> Answer<(Vec<(String, Build)>, bool)> {
    let (mut images, mut any_gone, mut count) = (Vec::new(), false, children.len());
    let mut open = VecDeque::from(children);
    while let Some(Child { digest, platform }) = open.pop_front() {
        if count > MOST_PLATFORMS {
            let message = format!("an index in {} has more than {MOST_PLATFORMS} images", session.name());
            return Err(
                Failure::new(Code::RegistryTooLarge, message).help("leave its tag out with `ignore-tags`")
            );
        }
        match download(session, &digest).await?.and_then(|target| target.manifest) {
            Some(Manifest::Index { images: nested, .. }) => {
                count += nested.len();
                open.extend(nested);
            }
            manifest => match single(session, manifest).await? {
                Content::Image(build) => {
                    images
                        .extend(platform.or_else(|| build.platforms.first().cloned()).map(|it| (it, build)));
                }
                Content::Gone => any_gone = true,
                Content::Other => {}
            },
        }
    }
    Ok((images, any_gone))
}

async fn single(session: &Session, manifest: Option<Manifest>) -> Answer<Content> {
    let (config, annotations) = match manifest {
        Some(Manifest::Image { config, annotations }) => (config, annotations),
        Some(_) => return Ok(Content::Other),
        None => return Ok(Content::Gone),
    };
    let request = Request::new(Method::GET, session.url(&format!("blobs/{config}")).await?, LARGEST_CONFIG);
    let response = session.send(&request, GONE).await?;
    let broken = |how: &str| {
        (session.bad_answer(&format!("the configuration {config} is {how}")))
            .help("push the image again, or leave its tag out with `ignore-tags`")
    };
    if response.status == StatusCode::NOT_FOUND {
        return Err(broken("missing"));
    }
    verified(session, &response.body, Some(&config))?;
    manifest::image(&response.body, annotations).map(Content::Image).ok_or_else(|| broken("malformed"))
}

pub(crate) async fn request(session: &Session, method: Method, reference: &str) -> Answer<Request> {
    let url = session.url(&format!("manifests/{reference}")).await?;
    Ok(Request::new(method, url, LARGEST_MANIFEST).header(ACCEPT, manifest::MEDIA_TYPES))
}

pub(crate) fn verified(session: &Session, bytes: &[u8], claimed: Option<&str>) -> Answer<String> {
    let digest = manifest::digest_of(bytes, claimed);
    match claimed.filter(|claimed| *claimed != digest) {
        None => Ok(digest),
        Some(claimed) => {
            Err(Failure::new(Code::DigestMismatch, format!("{} sent {digest} as {claimed}", session.name()))
                .help("the registry, or a proxy in front of it, is damaged or changes what it serves"))
        }
    }
}

fn claimed_digest(response: &Response) -> Option<&str> {
    response.header("docker-content-digest").map(str::trim).filter(|digest| is_digest(digest))
}

fn is_schema_1(response: &Response) -> bool {
    response
        .header(CONTENT_TYPE)
        .is_some_and(|it| it.starts_with("application/vnd.docker.distribution.manifest.v1+"))
}
