// Streams a recording to Dialtongue and prints each update. Usage: node stream.js FILE [ADDRESS]
// Needs `npm install @grpc/grpc-js @grpc/proto-loader`.
const fs = require("node:fs");
const grpc = require("@grpc/grpc-js");
const loader = require("@grpc/proto-loader");

const [file, address = "127.0.0.1:50051"] = process.argv.slice(2);
const schema = loader.loadSync(`${__dirname}/../proto/dialtongue/v1/language_id.proto`, { enums: String, defaults: true });
const { LanguageIdService } = grpc.loadPackageDefinition(schema).dialtongue.v1;
const metadata = new grpc.Metadata();
if (process.env.DIALTONGUE_API_KEY) metadata.set("authorization", `Bearer ${process.env.DIALTONGUE_API_KEY}`);

const call = new LanguageIdService(address, grpc.credentials.createInsecure()).streamIdentify(metadata);
call.on("data", ({ result, isFinal }) => {
  const scores = result.scores.slice(0, 3).map((score) => `${score.language} ${score.probability.toFixed(2)}`);
  console.log(`channel ${result.channel}: ${isFinal ? result.language || result.outcome : scores.join("  ")}`);
});
// For a live call, add encoding: "ENCODING_MULAW", and write each packet's payload.
call.write({ config: { languages: ["en", "es"] } });
fs.createReadStream(file).map((audio) => ({ audio })).pipe(call);
