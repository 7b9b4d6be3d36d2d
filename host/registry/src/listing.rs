//! Every tag of a repository, or a failure.

use std::collections::HashSet;

use reqwest::header::ACCEPT;
use reqwest::{Method, StatusCode, Url};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;
use tagwright_syntax::is_tag;

use crate::http::{MIB, Request, Response, headers};
use crate::session::Session;

/// The most that some registries accept.
const PAGE_SIZE: usize = 1000;
const LARGEST_PAGE: usize = 64 * MIB;
const MOST_PAGES: usize = 50_000;
pub(crate) const MOST_TAGS: usize = 2_000_000;
/// A registry that filters after paging sends some empty pages, but not without end.
const MOST_PAGES_WITHOUT_NEWS: usize = 100;

pub(crate) async fn tags(session: &Session) -> Answer<Vec<String>> {
    let list = session.url("tags/list").await?;
    let mut response = first_page(session, &list).await?;
    let (mut tags, mut known, mut visited) = (Vec::new(), HashSet::new(), HashSet::new());
    let (mut gives_links, mut pages_without_news) = (false, 0);
    loop {
        let page = parse(&response.body)
            .ok_or_else(|| session.bad_answer("its list of tags is cut off or malformed"))?;
        let full_up_to = if page.len() == PAGE_SIZE { page.last().cloned() } else { None };
        let before = known.len();
        tags.extend(page.into_iter().filter(|tag| is_tag(tag) && known.insert(tag.clone())));
        pages_without_news = if known.len() == before { pages_without_news + 1 } else { 0 };
        if visited.len() >= MOST_PAGES || known.len() > MOST_TAGS {
            let message = format!("{} has more than {MOST_TAGS} tags or {MOST_PAGES} pages", session.name());
            return Err(Failure::new(Code::RegistryTooLarge, message).help("delete old tags"));
        }

        let link = headers::next_link(&response.headers);
        gives_links |= link.is_some();
        let next = match (link, full_up_to) {
            (Some(link), _) => {
                let link = response.url.join(&link);
                linked_page(
                    &response.url,
                    link.map_err(|_| session.bad_answer("its link to the next page is no URL"))?,
                )
            }
            // The specification lets a registry leave the link out, so a full page may not be the last.
            (None, Some(last)) if !gives_links && pages_without_news == 0 => page_url(&list, Some(&last)),
            (None, _) => return Ok(tags),
        };
        if !visited.insert(next.clone()) || pages_without_news > MOST_PAGES_WITHOUT_NEWS {
            return Err(session.bad_answer("the pages of its tags go round in a loop"));
        }
        response = session.send(&get(next), &[]).await?;
    }
}

async fn first_page(session: &Session, list: &Url) -> Answer<Response> {
    let expected = [StatusCode::NOT_FOUND, StatusCode::BAD_REQUEST];
    let mut response = session.send(&get(page_url(list, None)), &expected).await?;
    if response.status == StatusCode::BAD_REQUEST {
        // It allows only smaller pages.
        response = session.send(&get(list.clone()), &[StatusCode::NOT_FOUND]).await?;
    }
    if response.status == StatusCode::NOT_FOUND {
        return Err(Failure::new(
            Code::RepositoryNotFound,
            format!("{} does not exist (404)", session.name()),
        )
        .help("check the image's name; some registries also hide a private repository until you log in"));
    }
    Ok(response)
}

/// Behind a proxy, as Artifactory and Nexus often are, a link has the path or host of the server within.
pub(crate) fn linked_page(page: &Url, link: Url) -> Url {
    if link.query().is_none() {
        return link;
    }
    let mut url = page.clone();
    url.set_query(link.query());
    url
}

fn page_url(list: &Url, after: Option<&str>) -> Url {
    let mut url = list.clone();
    url.query_pairs_mut()
        .append_pair("n", &PAGE_SIZE.to_string())
        .extend_pairs(after.map(|tag| ("last", tag)));
    url
}

fn get(url: Url) -> Request {
    Request::new(Method::GET, url, LARGEST_PAGE).header(ACCEPT, "application/json")
}

/// None unless it is surely a page: an error or a login form must not read as no tags.
fn parse(body: &[u8]) -> Option<Vec<String>> {
    #[derive(Deserialize)]
    struct Page {
        name: Option<IgnoredAny>,
        errors: Option<Vec<IgnoredAny>>,
        #[serde(default, deserialize_with = "present")]
        tags: Option<Vec<String>>,
    }

    fn present<'de, D: Deserializer<'de>>(tags: D) -> Result<Option<Vec<String>>, D::Error> {
        Ok(Some(Option::deserialize(tags)?.unwrap_or_default()))
    }

    let page: Page = serde_json::from_slice(body).ok()?;
    if page.errors.is_none_or(|errors| errors.is_empty()) {
        page.tags.or(page.name.map(|_| Vec::new()))
    } else {
        None
    }
}
