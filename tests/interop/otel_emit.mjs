// Sends log records and spans through the real OpenTelemetry SDK and exporters. otel_js.py runs it
// in the folder that holds the packages, with the job on stdin, and describes that job.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const load = (name) => createRequire(`${process.cwd()}/`)(`@opentelemetry/${name}`);
const { ROOT_CONTEXT, SpanKind, SpanStatusCode, DiagLogLevel, diag, trace } = load("api");
const { LoggerProvider, BatchLogRecordProcessor } = load("sdk-logs");
const { BasicTracerProvider, BatchSpanProcessor } = load("sdk-trace-base");

const job = JSON.parse(readFileSync(0, "utf8"));
const resource = load("resources").resourceFromAttributes(job.resource);
const flavour = { protobuf: "proto", json: "http", grpc: "grpc" }[job.protocol];

// The SDK reports failed exports and partial successes only here.
const complain = (...words) => {
  console.error(...words);
  process.exitCode = 1;
};
diag.setLogger({ error: complain, warn: complain }, DiagLogLevel.WARN);

function options(path) {
  const common = { compression: job.gzip ? "gzip" : "none", timeoutMillis: 25000 };
  const authorization = `Bearer ${job.token}`;
  if (job.protocol !== "grpc")
    return { ...common, url: job.url + path, headers: { authorization } };
  const metadata = new (createRequire(`${process.cwd()}/`)("@grpc/grpc-js").Metadata)();
  metadata.set("authorization", authorization);
  return { ...common, url: job.url, metadata };
}

async function sendLogs() {
  const exporter = new (load(`exporter-logs-otlp-${flavour}`).OTLPLogExporter)(options("/v1/logs"));
  const processors = [new BatchLogRecordProcessor({ exporter })];
  const provider = new LoggerProvider({ resource, processors });
  for (const record of job.logs) provider.getLogger("harness").emit(record);
  await provider.shutdown();
}

async function sendSpans() {
  const { OTLPTraceExporter } = load(`exporter-trace-otlp-${flavour}`);
  const spanProcessors = [new BatchSpanProcessor(new OTLPTraceExporter(options("/v1/traces")))];
  const provider = new BasicTracerProvider({ resource, spanProcessors });
  let context = ROOT_CONTEXT;
  for (const { name, attributes, kind = "INTERNAL", failed } of job.spans) {
    const span = provider
      .getTracer("harness")
      .startSpan(name, { attributes, kind: SpanKind[kind] }, context);
    if (failed) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end();
    context = trace.setSpan(context, span);
  }
  await provider.shutdown();
}

if (job.logs.length) await sendLogs();
if (job.spans.length) await sendSpans();
