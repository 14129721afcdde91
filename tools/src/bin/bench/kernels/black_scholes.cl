// The normal distribution function, by Abramowitz and Stegun's formula 26.2.17.
static float normal_cdf(float d)
{
    float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
    float series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * exp(-0.5f * d * d) * series;
    return d > 0.0f ? 1.0f - tail : tail;
}

kernel void black_scholes(global float *calls, global float *puts, global const float *prices,
                          global const float *strikes, global const float *years, float rate, float volatility)
{
    size_t i = get_global_id(0);
    float s = prices[i], x = strikes[i], t = years[i];
    float deviation = volatility * sqrt(t);
    float d1 = (log(s / x) + (rate + 0.5f * volatility * volatility) * t) / deviation;
    float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - deviation);
    float discounted = x * exp(-rate * t);
    calls[i] = s * n1 - discounted * n2;
    puts[i] = discounted * (1.0f - n2) - s * (1.0f - n1);
}
