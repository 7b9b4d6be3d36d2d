//! The cases again, through the library, the service and the function, which must agree with the command.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tagwright::{Engine, Input, Limits, Options};
use tagwright_git::{Checkouts, file_name};
use tagwright_registry::TagsFile;
use tagwright_tests::cases::{self, codes, documents, invoke, items, text};
use tagwright_tests::parity::{self, NOW};
use tagwright_tests::service::Service;

use crate::support::{Isolated, Run, Scratch};

#[test]
fn every_way_in_gives_the_same_updates() {
    let service = Service::start(&mut Scratch::new().command("serve")).unwrap();
    let cache = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("policy-cache");
    // Writers then get every value that they allow as an excerpt, as they do in large documents.
    let mut limits = Limits::default();
    limits.excerpt = 0;
    let engine = Engine::builder().cache_dir(cache).limits(limits).build().unwrap();
    let (mut compared, mut failures) = (0, String::new());
    for file in cases::all().unwrap().iter().filter(|file| !file.is_table() && !file.needs_programs()) {
        let Some(case) = parity::Case::lay_out(&file.text).map(Case) else { continue };
        compared += 1;
        if let Err(error) = case.compare(&engine, &service) {
            failures += &format!("\nFAIL {}: {error:#}", file.name);
        }
    }
    assert!(failures.is_empty(), "{failures}");
    assert!(compared >= 150, "only {compared} cases were compared");
}

struct Case(parity::Case<Isolated>);

impl Case {
    fn compare(&self, engine: &Engine, service: &Service) -> Result<()> {
        let command = invoke(&self.0.scratch, "plan", &self.0.arguments)?.json()?;
        let want = outcome(&command)?;
        let library = self.library(engine)?;
        let got = outcome(&serde_json::to_value(&library)?)?;
        ensure!(got == want, "the library gives {got}, and the command {want}");

        let served = service.post("/v1/plan", "", &self.0.request()?)?.json(200)?;
        let got = outcome(&served)?;
        ensure!(got == want, "the service gives {got}, and the command {want}");
        let got = sorted(items(&served, "files")?.iter().map(|file| text(&file["text"]).to_owned()));
        ensure!(
            got == sorted(library.files().iter().map(|file| file.after.clone())),
            "the service writes {got:?}"
        );

        self.compare_function(&command)
    }

    fn library(&self, engine: &Engine) -> Result<tagwright::Plan> {
        let mut checkouts = Checkouts::default();
        self.0
            .repositories
            .iter()
            .try_for_each(|(url, folder)| checkouts.add(url, &self.0.scratch.path(folder)))?;
        let input = |name: &String| {
            Ok(Input::parse(file_name(&self.0.scratch.path(name))?, &self.0.scratch.read(name))?)
        };
        let inputs = self.0.inputs.iter().map(input).collect::<Result<_>>()?;
        let mut options = Options::default();
        options.now = NOW.parse()?;
        Ok(engine.plan(inputs, &options, &(checkouts, self.tags()?)))
    }

    fn tags(&self) -> Result<TagsFile> {
        Ok(TagsFile::parse(&self.0.scratch.read("tags.yaml"))?)
    }

    fn compare_function(&self, command: &Value) -> Result<()> {
        let repositories = self.0.repositories.iter().map(|(url, folder)| format!(" --repo {url}={folder}"));
        let arguments = format!("fn --tags tags.yaml --now {NOW}{}", String::from_iter(repositories));
        let input = self.resource_list()?;
        let run = Run::with_input(&mut self.0.scratch.command(&arguments), &input);
        let list = documents(&run.stdout)?.pop().context(run.stderr)?;
        let results = items(&list, "results").unwrap_or_default();
        let told = results.iter().map(|result| &result["tags"]).filter(|tags| tags["status"].is_string());
        let got = sorted(
            told.map(|tags| json!([tags["alias"], tags["status"], tags["code"], tags["to"]]).to_string()),
        );

        let patches = items(command, "patches")?;
        let is_changed = list["items"] != documents(&input)?[0]["items"];
        if patches.iter().any(|patch| !self.0.inputs.iter().any(|input| patch["file"] == **input)) {
            let is_refused = results.iter().any(|result| result["tags"]["code"] == "outside-resource-list");
            ensure!(
                is_refused && run.status == 1 && got.is_empty() && !is_changed,
                "the function claims {got:?}"
            );
            return Ok(());
        }
        let want = sorted(items(command, "updates")?.iter().map(|update| {
            let digest =
                update["to"]["digest"].as_str().map(|digest| format!("@{digest}")).unwrap_or_default();
            let to = update["to"].is_object().then(|| format!("{}{digest}", text(&update["to"]["tag"])));
            json!([update["alias"], update["status"], update["code"], to]).to_string()
        }));
        ensure!(got == want, "the function gives {got:?}, and the command {want:?}");
        ensure!(is_changed != patches.is_empty(), "the function's items do not follow its results");
        Ok(())
    }

    /// The inputs as items, with their comments.
    fn resource_list(&self) -> Result<String> {
        let mut list = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n".to_owned();
        for name in &self.0.inputs {
            for document in format!("\n{}", self.0.scratch.read(name)).split("\n---\n") {
                match documents(document)?.first() {
                    None | Some(Value::Null) => {}
                    Some(whole) if text(&whole["kind"]).ends_with("List") => {
                        list.extend(items(whole, "items")?.iter().map(|item| format!("- {item}\n")));
                    }
                    Some(_) => {
                        list += &format!("-\n  {}\n", document.trim_matches('\n').replace('\n', "\n  "))
                    }
                }
            }
        }
        Ok(list)
    }
}

/// All of a plan that does not quote the names of files, which differ by the way in.
fn outcome(plan: &Value) -> Result<Value> {
    let mut updates = items(plan, "updates")?.to_vec();
    updates
        .iter_mut()
        .filter(|update| update["code"].is_string())
        .for_each(|update| update["reason"] = Value::Null);
    updates.iter_mut().for_each(|update| update["file"] = Value::Null);
    let patches = sorted(items(plan, "patches")?.iter().map(|patch| patch["jsonPatch"].to_string()));
    Ok(json!({"updates": updates, "patches": patches, "codes": codes(plan)?}))
}

fn sorted(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut texts: Vec<_> = texts.collect();
    texts.sort();
    texts
}
