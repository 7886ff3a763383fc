# Glue and S3 on EKS. The role covers the catalog, the tables and the checkpoints.
catalog:
  type: glue
  warehouse: s3://lake/warehouse
databases: [shop, web]
storage:
  checkpoints: s3://lake/checkpoints
  highAvailability: s3://lake/ha
  s3:
    region: eu-west-1
serviceAccount:
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/freshet
