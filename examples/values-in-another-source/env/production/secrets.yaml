password: ENC[AES256_GCM,data:AAAA,type:str]
sops: {version: 3.8.0}
