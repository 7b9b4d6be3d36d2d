use std::fs;

use tagwright_facts::render::Package;
use tagwright_tests::charts::archive;
use tempfile::TempDir;

use crate::{api, assert_unavailable, assert_unsafe, builder, outcome, pull, tenant};

const URL: &str = "https://charts.example/stable";

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("any-name.tgz"), api("1.0.0")).unwrap();
    fs::write(folder.path().join("api-3.0.0.tgz"), archive(&[("api/../../outside", b"")])).unwrap();
    fs::create_dir(folder.path().join("next")).unwrap();
    fs::write(folder.path().join("next/Chart.yaml"), "\u{feff}name: api\r\nversion: 1.1.0\r\n").unwrap();
    folder
}

#[test]
fn a_damaged_chart_file_is_named() {
    let folder = folder();
    fs::create_dir(folder.path().join("api")).unwrap();
    fs::write(folder.path().join("api/Chart.yaml"), "name: api\nversion: [2.0.0]\n").unwrap();
    let charts = builder().offline(true).folder(URL, folder.path()).build();
    assert_unavailable(&pull(&charts, URL, "2.x"), "api/Chart.yaml gives no name and version: see line 2");
}

#[test]
fn a_chart_is_found_by_its_name_and_version() {
    let folder = folder();
    let charts = builder().offline(true).folder(URL, folder.path());
    let charts = charts.folder("oci://registry.example/charts", folder.path()).build();
    assert_eq!(pull(&charts, "https://Charts.example/stable/", "1.0.0"), "1.0.0");
    assert_eq!(pull(&charts, "registry.example/charts", "1.x"), "1.1.0");
    let whole = Package::new("oci://registry.example/charts/api", "", "1.0.0");
    assert_eq!(outcome(charts.pull(&whole, &Default::default())), "1.0.0");
    assert_unavailable(&pull(&charts, URL, "2.x"), "lacks this version");
    assert_unsafe(&pull(&charts, URL, "3.0.0"), "leaves the chart's folder");
    assert_unavailable(
        &pull(&charts, "https://charts.example", "1.0.0"),
        "--repo https://charts.example=DIR",
    );
}

#[test]
fn a_folder_is_under_the_grant_too() {
    let folder = folder();
    let charts = builder().offline(true).folder(URL, folder.path()).build();
    let pull =
        |granted| outcome(charts.pull(&Package::new(URL, "api", "1.0.0"), &tenant("shop", Some(granted))));
    assert_eq!(pull(&[URL]), "1.0.0");
    assert_unavailable(&pull(&["https://charts.example/shop"]), "the grant does not allow");
}

#[test]
fn the_digest_follows_the_files() {
    let folder = folder();
    let charts = builder().offline(true).folder(URL, folder.path()).build();
    let digest =
        || charts.pull(&Package::new(URL, "api", "1.1.0"), &Default::default()).unwrap().digest().to_owned();
    let before = digest();
    assert_eq!(digest(), before);
    fs::write(folder.path().join("next/values.yaml"), "a: 1").unwrap();
    assert_ne!(digest(), before);
}

#[cfg(unix)]
#[test]
fn a_link_may_not_leave_the_folder() {
    let (folder, outside) = (folder(), tempfile::NamedTempFile::new().unwrap());
    std::os::unix::fs::symlink(outside.path(), folder.path().join("next/values.yaml")).unwrap();
    let charts = builder().offline(true).folder(URL, folder.path()).build();
    assert_unsafe(&pull(&charts, URL, "1.1.0"), "leads out of its folder");
}
