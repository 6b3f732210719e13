-- Turns the files of a file sink, in batch/, into Parquet for Amazon Security Lake, in lake/.
-- Run it with DuckDB, and with AWS_REGION and AWS_ACCOUNT_ID set. Each class gets its own folder,
-- since it needs its own custom source. Security Lake has no class 0 or 6008, so those are left out.

COPY (
    SELECT * EXCLUDE (revision, unmapped),
        unmapped::VARCHAR AS unmapped,
        getenv('AWS_REGION') AS region,
        getenv('AWS_ACCOUNT_ID') AS accountId,
        strftime(epoch_ms(time), '%Y%m%d') AS eventDay,
        class_uid AS class
    FROM (
        SELECT *, coalesce((unmapped ->> 'revision')::BIGINT, 0) AS revision
        FROM read_ndjson('batch/*.zst', compression = 'zstd', maximum_object_size = 134217728, columns = {
            time: 'BIGINT', message: 'VARCHAR', category_uid: 'INTEGER', class_uid: 'INTEGER',
            class_name: 'VARCHAR', activity_id: 'INTEGER', activity_name: 'VARCHAR', type_uid: 'BIGINT',
            severity_id: 'INTEGER', status_id: 'INTEGER', action_id: 'INTEGER', disposition_id: 'INTEGER',
            metadata: 'STRUCT(version VARCHAR, product STRUCT(name VARCHAR, vendor_name VARCHAR), uid VARCHAR,
                log_name VARCHAR, event_code VARCHAR, correlation_uid VARCHAR, tenant_uid VARCHAR)',
            actor: 'STRUCT("user" STRUCT(name VARCHAR, uid VARCHAR), app_name VARCHAR, session STRUCT(uid VARCHAR))',
            "user": 'STRUCT(name VARCHAR)', service: 'STRUCT(name VARCHAR)', app: 'STRUCT(name VARCHAR)',
            privileges: 'VARCHAR[]', api: 'STRUCT(operation VARCHAR)', resources: 'STRUCT(uid VARCHAR)[]',
            database: 'STRUCT(uid VARCHAR, type_id INTEGER)', databucket: 'STRUCT(uid VARCHAR, type_id INTEGER)',
            http_request: 'STRUCT(http_method VARCHAR, url STRUCT(url_string VARCHAR))',
            src_endpoint: 'STRUCT(name VARCHAR)', dst_endpoint: 'STRUCT(hostname VARCHAR, ip VARCHAR, port INTEGER)',
            traffic: 'STRUCT(bytes_in BIGINT, bytes_out BIGINT)', unmapped: 'JSON'
        })
        QUALIFY row_number() OVER (PARTITION BY metadata.uid ORDER BY revision DESC) = 1
    )
    WHERE class_uid NOT IN (0, 6008)
    ORDER BY time
) TO 'lake' (FORMAT parquet, COMPRESSION zstd, PARTITION_BY (class, region, accountId, eventDay), APPEND);
