// shadow-oracle.mjs SEED BUILD    One run of the oracle. The build is JSON, and so is the result.
import { describeBuild, runOracle } from '../cli/shadow-stacks.mjs';

const build = JSON.parse(process.argv[3]);
console.log(JSON.stringify({ title: describeBuild(build), ...runOracle(Number(process.argv[2]), build, 600) }));
