// The hierarchy of docs/inference.md with one standardised score on every parameter, and no guessers.
data {
  int<lower=1, upper=3> learner;  // RW1, RW1 with perseveration, or the Kalman filter
  int<lower=0, upper=1> centred;
  int people;
  int trials;
  int arms;
  array[people, trials] int<lower=1, upper=arms> choice;
  array[people, trials] real reward;
  row_vector[people] score;
}
transformed data {
  int Q = learner == 2 ? 3 : 2;
  real df = 4;
  vector[arms] no_bias = zeros_vector(arms);
  matrix[arms, arms] identity = identity_matrix(arms);
}
parameters {
  vector[Q] average;
  vector[Q] effect;
  vector<lower=0>[Q] spread;
  cholesky_factor_corr[Q] root;
  matrix[Q, people] personal;
}
model {
  average ~ normal(0, 2.5);
  effect ~ std_normal();

  // Huang and Wand's density of the covariance, times the Jacobian to SDs and correlations. LKJ(1) is flat in those.
  vector[Q] precision = diagonal(chol2inv(root)) ./ square(spread);
  root ~ lkj_corr_cholesky(1);
  target += -(df + Q) * sum(log(spread)) - (df + 2 * Q) * sum(log(diagonal(root)));
  target += -(df + Q) / 2 * sum(log1p(df * precision));

  matrix[Q, people] expected = rep_matrix(average, people) + effect * score;
  matrix[Q, Q] scale = diag_pre_multiply(spread, root);
  matrix[Q, people] theta;
  if (centred) {
    theta = personal;
    target += std_normal_lupdf(to_vector(mdivide_left_tri_low(scale, theta - expected)));
    target += -people * sum(log(diagonal(scale)));
  } else {
    theta = expected + scale * personal;
    to_vector(personal) ~ std_normal();
  }

  // For speed, values are kept multiplied by beta, and all of a person's choices are scored in one call.
  for (person in 1:people) {
    real beta = exp(theta[2, person]);
    row_vector[arms] value = rep_row_vector(beta / 2, arms);
    matrix[trials, arms] logits;
    if (learner == 3) {
      real volatility = exp(theta[1, person]);
      vector[arms] variance = rep_vector(2 * volatility, arms);
      for (t in 1:trials) {
        int arm = choice[person, t];
        real gain = variance[arm] / (variance[arm] + 1);
        logits[t] = value;
        value[arm] += gain * (beta * reward[person, t] - value[arm]);
        variance[arm] = gain;
        for (each in 1:arms) variance[each] += volatility;
      }
    } else {
      real rate = inv_logit(theta[1, person]);
      for (t in 1:trials) {
        int arm = choice[person, t];
        logits[t] = value;
        if (learner == 2 && t > 1) logits[t, choice[person, t - 1]] += theta[3, person];
        value[arm] += rate * (beta * reward[person, t] - value[arm]);
      }
    }
    choice[person] ~ categorical_logit_glm(logits, no_bias, identity);
  }
}
generated quantities {
  // In the order of psybandit's tables: each parameter's average and effect, the SDs, and the correlations.
  vector[3 * Q + choose(Q, 2)] reported;
  {
    int next = 3 * Q + 1;
    reported[1:3 * Q] = append_row(to_vector(append_col(average, effect)'), spread);
    for (first in 1:Q - 1) {
      for (second in first + 1:Q) {
        reported[next] = dot_product(root[first], root[second]);
        next += 1;
      }
    }
  }
}
