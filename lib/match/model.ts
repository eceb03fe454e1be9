import { WEIGHTS } from "./weights.ts";

/**
 * A one-layer neural network from features to the log odds of a match. No weight is negative, so increasing any
 * feature never lowers the score.
 */
export interface Model {
  bias: number;
  /** The weights of the linear term, one for each feature. */
  direct: number[];
  units: { bias: number; inputs: number[]; output: number }[];
}

export interface Models {
  /** Scores a candidate of one query, from the features in features.ts. */
  name: Model;
  /** Corrects that score in a join, from the features in join/context.ts. */
  join: Model;
}

export const DEFAULT_MODELS: Models = WEIGHTS;

export function computeDotProduct(weights: number[], features: number[]): number {
  let total = 0;
  for (let index = 0; index < weights.length; index++) total += weights[index] * features[index];
  return total;
}

export function predictLogOdds({ bias, direct, units }: Model, features: number[]): number {
  let total = bias + computeDotProduct(direct, features);
  for (const unit of units) {
    total += unit.output * Math.tanh(unit.bias + computeDotProduct(unit.inputs, features));
  }
  return total;
}

export const toProbability = (logOdds: number): number => 1 / (1 + Math.exp(-logOdds));
