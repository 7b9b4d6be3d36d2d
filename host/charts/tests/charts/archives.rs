use tagwright_charts::unpack;
use tagwright_tests::charts::{archive, chart};

const CHART: (&str, &[u8]) = ("api/Chart.yaml", b"name: api");

#[test]
fn names_start_at_the_charts_root() {
    let files = unpack(&archive(&[CHART, ("./api//templates\\a.yaml", b"a"), ("api/crds/", b"")])).unwrap();
    assert_eq!(files.keys().collect::<Vec<_>>(), ["Chart.yaml", "templates/a.yaml"]);
    assert_eq!(files["templates/a.yaml"].bytes(), b"a");
}

#[test]
fn nothing_may_leave_the_folder() {
    for (path, content) in [
        ("api/../../outside", "x"),
        ("../api/values.yaml", "x"),
        ("api\\..\\..\\outside", "x"),
        ("/api/values.yaml", "x"),
        ("api/c:/outside", "x"),
        ("api/values.yaml", "-> ../../outside"),
        ("api/values.yaml", "-> Chart.yaml"),
    ] {
        let failure = unpack(&archive(&[CHART, (path, content.as_bytes())])).unwrap_err();
        assert_eq!((failure.code.as_str(), failure.lasting), ("unsafe-chart", false), "{path}");
    }
}

#[test]
fn size_and_count_are_bounded() {
    // Gzip streams can be joined, so one megabyte of zeros is compressed only once.
    let mut header = tar::Header::new_gnu();
    header.set_path("api/zeros").unwrap();
    header.set_size(101 << 20);
    header.set_cksum();
    let bomb = [gzip(header.as_bytes()), gzip(&vec![0; 1 << 20]).repeat(102)].concat();
    let crowd = archive(&vec![CHART; 20_001]);
    for (archive, limit) in [(bomb, "100 MiB"), (crowd, "20000 files"), (vec![0; 21 << 20], "20 MiB")] {
        let failure = unpack(&archive).unwrap_err();
        assert!(failure.code == "unsafe-chart" && failure.message.contains(limit), "{failure:?}");
    }
}

#[test]
fn what_is_no_chart_is_unavailable() {
    let whole = chart("api", "1.0.0", &[("values.yaml", &format!("{:?}", (0..9999).collect::<Vec<_>>()))]);
    let cut = whole[..whole.len() / 2].to_vec();
    for archive in
        [b"<html>".to_vec(), Vec::new(), cut, archive(&[("api/a", b"")]), archive(&[("Chart.yaml", b"")])]
    {
        assert_eq!(unpack(&archive).unwrap_err().code, "render-unavailable");
    }
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}
