//! Generated from the WIT. Only the export macros use this from outside; it is no stable interface.
#![allow(missing_docs, unreachable_pub, clippy::all)]
#![allow(unsafe_code, reason = "the canonical ABI passes raw pointers")]

// One crate cannot generate the same export twice, so the worlds are split into what they share
// and what each adds. A component's pieces merge back into `strategy`, `gate` or `writer`.
pub mod shared {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package tagwright:sdk-shared; world shared {
            import tagwright:policy/host@0.1.1;
            export tagwright:policy/about@0.1.1;
        }",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_about",
    });
}

pub mod strategy {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package tagwright:sdk-strategy; world strategy {
            import tagwright:policy/registry@0.1.1;
            export tagwright:policy/ordering@0.1.1;
        }",
        with: { "tagwright:policy/types@0.1.1": super::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_ordering",
    });
}

pub mod gate {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package tagwright:sdk-gate; world gate {
            import tagwright:policy/evidence@0.1.1;
            import tagwright:policy/resources@0.1.1;
            import tagwright:policy/streaks@0.1.1;
            export tagwright:policy/admission@0.1.1;
        }",
        with: { "tagwright:policy/types@0.1.1": super::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_admission",
    });
}

pub mod writer {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package tagwright:sdk-writer; world writer {
            import tagwright:policy/documents@0.1.1;
            import tagwright:policy/rendering@0.1.1;
            export tagwright:policy/mapping@0.1.1;
                export tagwright:policy/inventory@0.1.1;
        }",
        with: { "tagwright:policy/types@0.1.1": super::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_mapping",
    });
}

pub use shared::tagwright::policy::types;

/// Implements `describe` on a type and exports it.
#[doc(hidden)]
#[macro_export]
macro_rules! __describe {
    ($exports:ident $(, $key:ident = $value:expr)*) => {
        impl $crate::bindings::shared::exports::tagwright::policy::about::Guest for $exports {
            fn describe() -> Vec<(String, String)> {
                vec![$((stringify!($key).replace('_', "-"), $value.to_owned())),*]
            }
        }
        $crate::bindings::shared::export_about!($exports with_types_in $crate::bindings::shared);
    };
}

/// A panic is a trap, which loses its message unless it is logged first.
pub fn log_panics() {
    std::panic::set_hook(Box::new(|panic| crate::host::log(&panic.to_string())));
}
