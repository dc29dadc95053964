// Keeps the user's place.

export const listLink = () => "#/";
