//! Which cloud runs a registry. A cloud's login is sent to no other host, so each name must be the cloud's own.

/// A cloud whose registries take the identity of a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cloud {
    /// Elastic Container Registry.
    Aws,
    /// Artifact Registry, and `gcr.io`.
    Gcp,
    /// Azure Container Registry.
    Azure,
}

impl Cloud {
    /// By a host in lower case.
    pub fn of_host(host: &str) -> Option<Self> {
        let is_account = |label: &str| label.len() == 12 && label.bytes().all(|it| it.is_ascii_digit());
        // Customers can have names under amazonaws.com too, as for a bucket, but never under a region's.
        let is_region =
            |label: &str| label.ends_with(|c: char| c.is_ascii_digit()) && !label.starts_with("s3");
        match Vec::from_iter(host.split('.'))[..] {
            [account, "dkr", "ecr" | "ecr-fips", region, "amazonaws", "com"]
            | [account, "dkr", "ecr", region, "amazonaws", "com", "cn"]
            | [account, "dkr-ecr" | "dkr-ecr-fips", region, "on", "aws"]
                if is_account(account) && is_region(region) =>
            {
                Some(Self::Aws)
            }
            ["gcr", "io"] | [_, "gcr", "io"] => Some(Self::Gcp),
            [place, "pkg", "dev"] if place.ends_with("-docker") => Some(Self::Gcp),
            [_, "azurecr", "io" | "cn" | "us"] => Some(Self::Azure),
            _ => None,
        }
    }

    /// As in Flux's `provider`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Aws => "aws",
            Self::Gcp => "gcp",
            Self::Azure => "azure",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clouds_own_names_count() {
        for (host, want) in [
            ("123456789012.dkr.ecr.eu-west-1.amazonaws.com", "aws"),
            ("123456789012.dkr.ecr.cn-north-1.amazonaws.com.cn", "aws"),
            ("123456789012.dkr-ecr.us-east-1.on.aws", "aws"),
            ("123456789012.dkr.ecr.s3.amazonaws.com", ""),
            ("123456789012.dkr.ecr.s3-us-west-2.amazonaws.com", ""),
            ("123456789012.dkr.ecr.eu-west-1.amazonaws.com.registry.example", ""),
            ("europe-west1-docker.pkg.dev", "gcp"),
            ("eu.gcr.io", "gcp"),
            ("notgcr.io", ""),
            ("shop.azurecr.io", "azure"),
            ("shop.azurecr.io:5000", ""),
            ("azurecr.io.registry.example", ""),
        ] {
            assert_eq!(Cloud::of_host(host).map_or("", Cloud::name), want, "{host}");
        }
    }
}
