/** The id of an offer or a host on a market that has no numbers for them, as `drover offers` shows it. */
export const textIdPattern = /^[a-z]{1,40}:[!-~]{1,200}$/;
