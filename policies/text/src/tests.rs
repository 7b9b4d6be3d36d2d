use crate::file::File;
use crate::lines::Syntax::{self, Dockerfile, Env, Jsonnet, Tfvars};
use crate::value::{assigned, name_in, only};

/// The value of the last line.
fn value(syntax: Syntax, text: &str) -> Option<&str> {
    let file = File::read(text, syntax);
    let line = file.lines.last()?;
    let found = assigned(line, syntax).or_else(|| only(line, syntax, |it| name_in(it).is_some()))?;
    assert_eq!(text.get(found.bytes), Some(found.text));
    Some(found.text)
}

#[test]
fn a_value_is_found_where_it_is_all_that_a_line_assigns() {
    for (syntax, text) in [
        (Dockerfile, "ARG TAG=1.0"),
        (Dockerfile, "\u{feff}arg TAG=\"1.0\" # é\r\n"),
        (Dockerfile, "ENV TAG 1.0"),
        (Dockerfile, "COPY dist/* /\nENV A=b \\\n  TAG=1.0 \\"),
        (Env, "export TAG='1.0'"),
        (Env, "TAG ?= 1.0"),
        (Env, "TAG := 1.0"),
        (Tfvars, "tag   = \"1.0\" // why"),
        (Tfvars, "/* a */\n  \"a-b\" : \"1.0\","),
        (Tfvars, "a = <<-END\n  rm /*\n  END\ntag = \"1.0\""),
        (Jsonnet, "local tag = '1.0';"),
        (Jsonnet, "a: |||\n  rm /*\n|||,\nb: '/*',\n  tag:: '1.0',  # it's pinned"),
    ] {
        assert_eq!(value(syntax, text), Some("1.0"), "{text}");
    }
}

#[test]
fn a_whole_reference_is_found_among_other_words() {
    for (syntax, text) in [
        (Dockerfile, "FROM --platform=$BUILDPLATFORM shop/api:1.0 AS build"),
        (Dockerfile, "COPY --from=shop/api:1.0 /a /b"),
        (Tfvars, "images = [\"shop/api:1.0\"]"),
        (Jsonnet, "container.new('api', 'shop/api:1.0') +"),
    ] {
        assert_eq!(value(syntax, text), Some("shop/api:1.0"), "{text}");
    }
}

#[test]
fn a_line_that_leaves_a_doubt_has_no_value() {
    for (syntax, text) in [
        (Dockerfile, "ENV TAG=1.0 PORT=80"),
        (Dockerfile, "ARG TAG"),
        (Dockerfile, "RUN install 1.0"),
        (Dockerfile, "RUN copy shop/api:1.0 shop/api:2.0"),
        (Env, "TAG=\"1.0\"-alpine"),
        (Env, "TAG=v\"1.0\""),
        (Env, "# TAG=1.0"),
        (Env, "é\\é\"\\"),
        (Tfvars, "tag=1.10"),
        (Tfvars, "/*\ntag = \"1.0\""),
        (Jsonnet, "local tag = other;"),
        (Jsonnet, "{ tag: '1.0', name: 'api' },"),
        (Jsonnet, "tag: 'v' + '1.0',"),
        (Jsonnet, "image: 'shop/api:1.0' + suffix,"),
        (Jsonnet, "image: 'shop/api:1.0'"),
        (Jsonnet, "tag: std.extVar('tag'),"),
    ] {
        assert_eq!(value(syntax, text), None, "{text}");
    }
}

#[test]
fn a_digest_counts_beside_a_like_key_and_after_a_use() {
    for (syntax, text, want) in [
        (Env, "API_TAG=1\nA=b\nB=c\nC=d\nAPI_IMAGE_DIGEST=sha256:HEX", Some(4)),
        (Env, "API_TAG=1\nWEB_DIGEST=sha256:HEX", None),
        (Dockerfile, "ARG GO=1\nFROM golang:${GO}-alpine@sha256:HEX", Some(1)),
        (Dockerfile, "ARG GO=1\nARG PIN=sha256:HEX\nFROM golang:$GO@$PIN", Some(2)),
        (Dockerfile, "ARG GO=1\nARG BASE=golang:$GO\nFROM ${BASE}@sha256:HEX", Some(2)),
        (Dockerfile, "ARG GO=1\nFROM golang:1@sha256:HEX\nRUN go install a@$GO", None),
        (Env, "TAG=1\nURL=db://${USER}@${HOST}", None),
        (Tfvars, "tag = \"1@sha256:HEX\"\nb = \"${var.b}@sha256:HEX\"", None),
        (Jsonnet, "tag: '1',\nimage: 'api:%s@sha256:HEX'\n % self.tag,", Some(1)),
        (Jsonnet, "tag: '1',\ndigest: 'sha256:HEX',", Some(1)),
        (Jsonnet, "tag: '1',\n},\nb: {\ntag: '2',\ndigest: 'sha256:HEX',", None),
        (Jsonnet, "tag: '1',\nimage: 'api:' + self.tag + '@sha256:HEX',", Some(1)),
        (Jsonnet, "image: 'api:1',\nimage: 'web:1@sha256:HEX',", None),
    ] {
        let text = text.replace("HEX", &"a".repeat(64));
        let file = File::read(&text, syntax);
        let want = want.map(|index| format!("on line {}", index + 1));
        assert_eq!(file.digest_beside(0, &assigned(&file.lines[0], syntax).unwrap()), want, "{text}");
    }
}

#[test]
fn a_variable_that_is_set_again_before_any_use_does_not_count() {
    for (syntax, text, is_hidden) in [
        (Dockerfile, "ARG V=1\n# why\nARG V=2\nFROM node:$V", true),
        (Dockerfile, "ARG V=1\nFROM node:$V\nARG V=2", false),
        (Dockerfile, "ARG V=1\nENV V=${V}", false),
        (Env, "V=1\nA=b\nexport V=2", true),
        (Env, "V ?= 1\nV := 2", true),
        (Env, "V=1\nV=${V:-2}", false),
    ] {
        let file = File::read(text, syntax);
        let value = assigned(&file.lines[0], syntax).unwrap();
        assert_eq!(file.override_of(0, &value).is_some(), is_hidden, "{text}");
    }
}
