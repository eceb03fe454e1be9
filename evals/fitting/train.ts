/** Fits a `Model` with Adam, by a softmax over each query's candidates and "no match". It is deterministic. */
import type { Model } from "../../lib/match/model.ts";
import { Random } from "../names/generated.ts";

export interface Example {
  /** `offset` is a fixed term of the candidate's log odds. */
  candidates: { features: number[]; offset: number }[];
  /** The index of the correct candidate, or -1 if none is. */
  correctIndex: number;
  /** The relative frequency with which the example is drawn. */
  weight: number;
}

export interface TrainingOptions {
  unitCount: number;
  stepCount: number;
  /** If false, the model gives 0 when all features are 0. */
  hasBias: boolean;
}

const BATCH_SIZE = 128;
const LEARNING_RATE = 0.04;
const WEIGHT_DECAY = 1e-4;
const MAX_INITIAL_WEIGHT = 0.15;

/**
 * A model's parameters in one array of equal rows. Each row has a bias, a weight for each feature and an output
 * weight. Row 0 is the linear term, and the others are the hidden units.
 */
class Parameters {
  readonly values: Float64Array;
  readonly gradient: Float64Array;
  readonly #rowLength: number;

  constructor(private readonly featureCount: number, private readonly unitCount: number) {
    this.#rowLength = featureCount + 2;
    this.values = new Float64Array(this.#rowLength * (unitCount + 1));
    this.gradient = new Float64Array(this.values.length);
  }

  isBias(index: number): boolean {
    return index % this.#rowLength === 0;
  }

  /** Returns the log odds of `features`, and stores each row's activation in `activations`. */
  #predict(features: number[], activations: number[]): number {
    const { values, featureCount } = this;
    let logOdds = 0;
    for (let row = 0, start = 0; row <= this.unitCount; row++, start += this.#rowLength) {
      let sum = values[start];
      for (let index = 0; index < featureCount; index++) sum += values[start + 1 + index] * features[index];
      activations[row] = row === 0 ? sum : Math.tanh(sum);
      logOdds += row === 0 ? sum : activations[row] * values[start + 1 + featureCount];
    }
    return logOdds;
  }

  addGradient({ candidates, correctIndex }: Example): void {
    const { values, gradient, featureCount } = this;
    const activations = candidates.map((): number[] => []);
    const odds = candidates.map(({ features, offset }, index) =>
      Math.exp(offset + this.#predict(features, activations[index]))
    );
    const totalOdds = odds.reduce((total, each) => total + each, 1);
    candidates.forEach(({ features }, candidate) => {
      const error = (odds[candidate] / totalOdds - Number(candidate === correctIndex)) / BATCH_SIZE;
      if (Math.abs(error) < 1e-3 / BATCH_SIZE) return;
      for (let row = 0, start = 0; row <= this.unitCount; row++, start += this.#rowLength) {
        const activation = activations[candidate][row];
        const slope = row === 0 ? error : error * values[start + 1 + featureCount] * (1 - activation ** 2);
        gradient[start] += slope;
        for (let index = 0; index < featureCount; index++) {
          gradient[start + 1 + index] += slope * features[index];
        }
        if (row > 0) gradient[start + 1 + featureCount] += error * activation;
      }
    });
  }

  toModel(): Model {
    const rounded = Array.from(this.values, (value) => Math.round(value * 100) / 100 + 0);
    const [linear, ...units] = Array.from({ length: this.unitCount + 1 }, (_, row) => {
      const [bias, ...inputs] = rounded.slice(row * this.#rowLength, (row + 1) * this.#rowLength);
      return { bias, output: inputs.pop() as number, inputs };
    });
    return { bias: linear.bias, direct: linear.inputs, units };
  }
}

/** Returns about `drawCount` examples, each repeated in proportion to its weight. */
function resample(examples: Example[], drawCount: number): Example[] {
  const totalWeight = examples.reduce((total, { weight }) => total + weight, 0);
  const drawn: Example[] = [];
  let cumulativeWeight = 0;
  for (const example of examples) {
    cumulativeWeight += example.weight;
    while (drawn.length < drawCount * cumulativeWeight / totalWeight) drawn.push(example);
  }
  return drawn;
}

export function trainModel(examples: Example[], { unitCount, stepCount, hasBias }: TrainingOptions): Model {
  const random = new Random(1);
  const pool = resample(examples, stepCount * BATCH_SIZE);
  const parameters = new Parameters(examples[0].candidates[0].features.length, unitCount);
  const { values, gradient } = parameters;
  values.forEach((_, index) => values[index] = index === 0 ? 0 : random.next() * MAX_INITIAL_WEIGHT);
  const [mean, variance] = [new Float64Array(values.length), new Float64Array(values.length)];
  for (let step = 1; step <= stepCount; step++) {
    gradient.fill(0);
    for (let drawn = 0; drawn < BATCH_SIZE; drawn++) parameters.addGradient(random.pick(pool));
    const rate = LEARNING_RATE * (1 - step / stepCount) * Math.sqrt(1 - 0.999 ** step) / (1 - 0.9 ** step);
    for (let index = hasBias ? 0 : 1; index < values.length; index++) {
      const isBias = parameters.isBias(index);
      const slope = gradient[index] + (isBias ? 0 : WEIGHT_DECAY * values[index]);
      mean[index] += 0.1 * (slope - mean[index]);
      variance[index] += 0.001 * (slope * slope - variance[index]);
      const updated = values[index] - rate * mean[index] / (Math.sqrt(variance[index]) + 1e-8);
      values[index] = isBias ? updated : Math.max(updated, 0);
    }
  }
  return parameters.toModel();
}
